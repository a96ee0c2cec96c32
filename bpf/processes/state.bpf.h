// What is remembered of a process between page faults and signals, and the size of its memory.
#pragma once

#include "bpf/counts.bpf.h"

#define PROCESS_SLOTS 1024
#define UNLIMITED_PAGES (1ULL << 40)
#define MEMORY_CGROUP_TAG (1ULL << 62)  // With cgroup v1, each hierarchy has its own ids.

// Processes that share a slot take it from one another. That costs a sample or a sender, and mixes nothing.
struct process_slot {
  __u32 pid;
  __u32 huge_tries;  // So many more faults are taken for huge ones.
  __u64 anonymous_pages;
  __u64 region;      // Of its last fault, in huge pages.
  __u64 unsampled;   // Bytes that the next stack stands for.
  __u64 paid_until;  // As in wick_cpu, for those stacks.
  __u64 ended;       // The start of the process whose exit is on record.

  // The last signal that was sent to end it.
  __u32 signalled_pid;
  __u32 signal;
  __u64 signalled_start;
  struct wick_name sender;
  struct wick_process_facts when_signalled;
} __attribute__((aligned(64)));

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, PROCESS_SLOTS);
  __type(key, __u32);
  __type(value, struct process_slot);
} process_slots SEC(".maps");

static __always_inline struct process_slot* slot_of(struct task_struct* task) {
  const __u32 slot = (__u32)task->tgid % PROCESS_SLOTS;
  return bpf_map_lookup_elem(&process_slots, &slot);
}

// The daemon reads other processes from short-lived ones that share its memory.
static __always_inline bool is_own_helper(struct task_struct* task) {
  return (task->flags & PF_FORKNOEXEC) && read_pid_of(task->real_parent) == control.own_pid;
}

// Events, page faults and exits share a scratch space. The last two can be interrupted or preempted.
static __always_inline struct scratch* begin_event_run(struct wick_cpu* cpu, __u64 now) {
  return cpu->runs[WICK_IN_EVENT] % 2 == 0 ? begin_run(cpu, WICK_IN_EVENT, now) : NULL;
}

// Each CPU may hold back a few dozen pages. The kernel's own quick readings leave those out too.
static __always_inline __u64 resident_pages(const struct mm_struct* mm, const int kind) {
  const struct mm_struct___before_6_2* older = (const void*)mm;
  __s64 pages = 0;
  if (bpf_core_field_exists(older->rss_stat.count)) {
    bpf_probe_read_kernel(&pages, sizeof(pages), &older->rss_stat.count[kind]);  // 6.1 refuses a plain load.
  } else {  // An index that is no literal would step by the size of our own type.
    const struct percpu_counter* counter =
        (const void*)mm->rss_stat + (__u64)kind * bpf_core_type_size(struct percpu_counter);
    pages = counter->count;
  }
  return pages > 0 ? pages : 0;
}

// Of the task's memory cgroup and those above it, finds the one with the lowest limit, or for a kill the one
// with the least room left, or else its own. Returns its `struct cgroup`, or 0 in the root.
__noinline __u64 read_memory_cgroup(struct wick_process_facts* facts, __u64 cgroups, bool by_room) {
  if (!facts || !bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id)) return 0;
  const struct css_set* set = (const struct css_set*)cgroups;
  struct mem_cgroup* group = NULL;
  bpf_probe_read_kernel(
      &group, sizeof(void*),
      (const void*)set->subsys + sizeof(void*) * bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
  facts->cgroup_limit = facts->cgroup = 0;
  for (int depth = 0; depth < MAX_CGROUP_DEPTH / 2; depth++) {
    struct mem_cgroup* parent = (struct mem_cgroup*)BPF_CORE_READ(group, css.parent);
    if (!parent) break;
    const __u64 used = BPF_CORE_READ(group, memory.usage.counter) * page_size;
    const __u64 most = BPF_CORE_READ(group, memory.max);
    const __u64 limit = most < UNLIMITED_PAGES ? most * page_size : 0;
    const bool is_less =
        by_room ? limit + facts->cgroup_used < facts->cgroup_limit + used : limit < facts->cgroup_limit;
    const bool is_tighter = limit && (!facts->cgroup_limit || is_less);
    if (depth == 0 || is_tighter) {
      facts->cgroup_used = used;
      facts->cgroup_limit = limit;
      facts->cgroup = (__u64)BPF_CORE_READ(group, css.cgroup);
    }
    group = parent;
  }
  return facts->cgroup;
}

// Returns its memory cgroup, as above. On older kernels an exiting task has no memory any more.
static __always_inline __u64 read_memory(struct wick_process_facts* facts, struct task_struct* task,
                                         bool by_room) {
  const struct mm_struct* mm = task->mm;
  if (mm) {
    facts->anonymous = resident_pages(mm, MM_ANONPAGES) * page_size;
    facts->resident =
        facts->anonymous + (resident_pages(mm, MM_FILEPAGES) + resident_pages(mm, MM_SHMEMPAGES)) * page_size;
    facts->peak = mm->hiwater_rss * page_size;
  }
  return read_memory_cgroup(facts, (__u64)BPF_CORE_READ(task, cgroups), by_room);
}

static __always_inline struct wick_process_facts* facts_in(struct wick_count* count) {
  return (struct wick_process_facts*)count->counters;
}

// After begin_count().
static __always_inline void describe_process(struct scratch* s, struct task_struct* task, enum wick_kind kind,
                                             __u64 now) {
  s->key.kind = kind;
  s->stall = (struct wick_stall){
      .began = unix_time(task->group_leader->start_time), .from = unix_time(now), .end = unix_time(now)};
  facts_in(&s->count)->parent = read_pid_of(task->real_parent);
}
