// Waits that are still open, for a window's end or a query. An iterator that never sleeps scans every
// thread.
//
// If a thread's records do not fit into the iterator's buffer, the kernel drops them and runs the program
// again, so a run changes state only once its output is in.
#pragma once

#include "bpf/waits.bpf.h"

// A process with 10,000 threads has 20,000 mappings for their stacks.
#define MAX_MAPPING_STEPS_IN_SCAN 32768

// The scan in which a process's mappings were last listed.
struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, __u32);
} listed_processes SEC(".maps");

static __always_inline bool write_process(struct seq_file* output, struct scratch* s) {
  s->copy.count = 0;
  list_mappings(s, MAX_MAPPING_STEPS_IN_SCAN);
  const __u64 count = below(s->copy.count, WICK_MAX_COPIED_MAPPINGS + 1);
  const struct wick_process_record record = {WICK_SCAN_PROCESS, s->key.pid, count};
  return bpf_seq_write(output, &record, sizeof(record)) == 0 &&
         bpf_seq_write(output, s->copy.mappings, count * sizeof(struct wick_mapping)) == 0;
}

static __always_inline void describe_wait(struct seq_file* output, struct scratch* s,
                                          struct task_struct* task, struct thread* thread, __u64 wait) {
  struct wick_wait_record* record = &s->open_wait;
  record->type = WICK_SCAN_WAIT;
  record->pid = s->key.pid;
  record->tid = s->key.tid;
  record->wait = wait;
  record->innermost_tid = innermost_tid(task);
  record->end = WICK_END_ROOT;
  __u32* listed = NULL;
  if (has_user_stack(task)) {
    bpf_probe_read_kernel(&s->saved, sizeof(s->saved), (void*)bpf_task_pt_regs(task));
    begin_walk(&s->walk, &s->saved);
    record->walk = s->walk;
    record->stack_top = find_stack_top(s);
    find_own_stack(s);
    record->own_stack = s->copy.own_stack;
    record->end = is_32_bit(&s->saved) ? WICK_END_32_BIT : WICK_END_NOT_YET;
    listed =
        bpf_task_storage_get(&listed_processes, task->group_leader, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if ((!listed || *listed != control.scan_serial) && !write_process(output, s)) return;
  }
  const long size = bpf_get_task_stack(task, s->stack.frames, WICK_MAX_KERNEL_FRAMES * sizeof(__u64), 0);
  const __u64 depth = below(size > 0 ? (__u64)size / 8 : 0, WICK_MAX_KERNEL_FRAMES + 1);
  record->kernel_depth = depth;
  if (bpf_seq_write(output, record, sizeof(*record)) || bpf_seq_write(output, s->stack.frames, depth * 8))
    return;
  if (listed) *listed = control.scan_serial;
  thread->described = wait;
  thread->switches_when_described = switches_of(task);
}

// `from` was read before the thread's other fields. If it still holds, no hook has ended this part meanwhile.
static __always_inline void credit_wait(struct seq_file* output, struct scratch* s, struct thread* thread,
                                        __u64 wait, __u64 from, bool is_runnable, __u64 now) {
  const __u16 flags = s->key.flags;
  if (is_runnable) {
    describe_runqueue(s, thread, flags);
    if (!thread->was_preempted) s->key.other = (struct wick_name){};
  } else {
    s->key.flags |= thread->flags & WICK_WAITS_FOR_IO;
  }
  if (now <= from || __sync_val_compare_and_swap(&thread->credited, from, now) != from) return;
  set_wait(s, is_runnable ? WICK_KIND_RUNQUEUE : WICK_KIND_BLOCKED, now - from, now - from, now);
  s->open_count = (struct wick_open_count_record){WICK_SCAN_COUNT, wait, now - from, s->key};
  if (bpf_seq_write(output, &s->open_count, sizeof(s->open_count))) {
    __sync_val_compare_and_swap(&thread->credited, now, from);
  }
}

// A wait shorter than the threshold is left to the hooks, which pick among those without bias.
static __always_inline void scan_thread(struct seq_file* output, struct thread* thread,
                                        struct task_struct* task) {
  const __u64 from = *(volatile __u64*)&thread->credited;
  const __u64 wait = *(volatile __u64*)&thread->left;
  const __u64 runnable = *(volatile __u64*)&thread->runnable;
  const bool is_crediting = control.scan == WICK_SCAN_CREDIT;
  if (!wait || thread->generation != control.wait_generation) return;
  // At the end, a wait that began between the two scans is better credited without its stack than not at
  // all.
  const bool is_known = thread->described == wait;
  if (is_crediting ? !is_known && !control.is_last_scan : is_known) return;
  const __u64 now = bpf_ktime_get_ns();
  if (!control.is_last_scan && now < (runnable ? runnable : wait) + control.threshold) return;

  const enum verdict verdict = judge(task);
  struct wick_cpu* cpu = this_cpu();
  if (verdict == NOT_TARGET) {
    // Should it become a target, it is described anew, and this time is not its to claim.
    __sync_val_compare_and_swap(&thread->credited, from, now);
    thread->described = 0;
    return;
  }
  struct scratch* s = cpu ? begin_run(cpu, WICK_IN_SCAN, now) : NULL;
  if (!s) return;
  begin_count(s, task, verdict, now);
  if (is_crediting) {
    credit_wait(output, s, thread, wait, from, runnable != 0, now);
  } else {
    describe_wait(output, s, task, thread, wait);
  }
  leave_run(cpu, WICK_IN_SCAN);  // Its time is the daemon's own.
}
