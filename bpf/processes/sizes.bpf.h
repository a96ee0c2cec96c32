// The size of each process and of its memory cgroup, from an iterator over the tasks.
#pragma once

#include "bpf/processes/state.bpf.h"

static __always_inline void scan_size(struct seq_file* output, struct task_struct* task) {
  // The main thread may have left before the others.
  if (!task->mm || (task->flags & PF_KTHREAD) || (task->pid != task->tgid && task->group_leader->mm)) return;
  if (is_own_helper(task)) return;
  const enum verdict verdict = judge(task);
  const __u64 now = bpf_ktime_get_ns();
  struct wick_cpu* cpu = verdict != NOT_TARGET ? this_cpu() : NULL;
  struct scratch* s = cpu ? begin_run(cpu, WICK_IN_SCAN, now) : NULL;
  if (!s) return;
  begin_count(s, task, verdict, now);
  describe_process(s, task, WICK_KIND_RSS, now);
  struct wick_process_facts* facts = facts_in(&s->count);
  s->cgroup_cursor = read_memory(facts, task, false);
  s->count.amount = facts->resident;
  if (s->cgroup_cursor) {
    const __u64 own = s->key.cgroup;
    const struct cgroup* group = (const struct cgroup*)s->cgroup_cursor;
    s->key.cgroup = facts->cgroup = BPF_CORE_READ(group, kn, id) ^ MEMORY_CGROUP_TAG;
    announce_cgroup(s, mark_of(s, WICK_RECORD_CGROUP, s->key.cgroup));
    s->key.cgroup = own;
  }
  s->size = (struct wick_count_record){WICK_RECORD_COUNT, s->key, s->count, s->stall};
  bpf_seq_write(output, &s->size, sizeof(s->size));
  leave_run(cpu, WICK_IN_SCAN);  // Its time is the daemon's own.
}
