// Who has had each CPU lately, so that a wait on the run queue can name who had it meanwhile.
//
// Time is cut into steps of 262 microseconds, and a step belongs to whoever is running as it begins. So most
// of a storm's switches only note which task has arrived. A wait names the owner of one of its steps, drawn
// at random, and over many waits each process gets the share that it had of the CPU.
#pragma once

#include "bpf/tasks.bpf.h"

#define STEP_BITS 18
#define SLICE_BITS 8
#define SLICES (1 << SLICE_BITS)

// The steps after the slice before, up to and including `last_step`.
struct slice {
  __u64 last_step;
  struct wick_name process;  // Empty for an idle CPU.
};

struct cpu_history {
  __u64 last_step;  // Of the newest slice. Later steps are those of `task`.
  __u64 task;
  __u32 tid;  // Shows whether `task` still is that task, should the hook have missed its last switch.
  __u32 newest;
  struct slice slices[SLICES];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct cpu_history);
} cpu_histories SEC(".maps");

// The clock of the task's CPU. The scheduler has just set it at a switch, and else at its last tick.
static __always_inline __u64 scheduler_clock(struct task_struct* task) {
  return bpf_core_field_exists(struct cfs_rq, rq) ? task->se.cfs_rq->rq->clock : bpf_ktime_get_ns();
}

static __always_inline void name_last_arrival(struct wick_name* name, const struct cpu_history* history) {
  struct task_struct* task = (struct task_struct*)history->task;
  *name = (struct wick_name){};
  if (history->tid && (__u32)BPF_CORE_READ(task, pid) == history->tid)
    BPF_CORE_READ_STR_INTO(&name->text, task, group_leader, comm);
}

static __always_inline void end_slice(struct cpu_history* history, __u64 step) {
  union {
    struct wick_name name;
    __u64 words[2];
  } left;
  name_last_arrival(&left.name, history);
  const __u64* before = (const __u64*)&history->slices[history->newest % SLICES].process;
  const __u32 newest = history->newest + (before[0] != left.words[0] || before[1] != left.words[1]);
  history->slices[newest % SLICES] = (struct slice){step, left.name};
  history->newest = newest;
  history->last_step = step;
}

// After every switch, whoever arrives, and once its wait has been recorded.
static __always_inline void note_who_has_the_cpu(struct task_struct* task) {
  const __u32 zero = 0;
  struct cpu_history* history = bpf_map_lookup_elem(&cpu_histories, &zero);
  if (!history) return;
  const __u64 step = scheduler_clock(task) >> STEP_BITS;
  if (step != history->last_step) end_slice(history, step);
  history->task = (__u64)task;
  history->tid = task->pid;
}

// A wait in which no step began goes to the task that ran last. One that is longer than the history gets a
// step of what is left.
static __always_inline __u64 draw_step(const struct cpu_history* history, __u64 end, __u64 length) {
  const __u64 last = end >> STEP_BITS;
  const __u64 forgotten = history->slices[(history->newest + 1) % SLICES].last_step;
  __u64 before = (end > length ? end - length : 0) >> STEP_BITS;
  if (before < forgotten) before = forgotten;
  return before < last ? last - bpf_get_prandom_u32() % (last - before) : ~0ULL;
}

// Sets s->key.other for a wait on `cpu` that ended at `end`, by the scheduler's clock.
__noinline int name_who_had_the_cpu(struct scratch* s, __u32 cpu, __u64 end, __u64 length) {
  const __u32 zero = 0;
  const struct cpu_history* history = bpf_map_lookup_percpu_elem(&cpu_histories, &zero, cpu);
  if (!s || !history) return 0;
  const __u64 step = draw_step(history, end, length);
  if (step > history->last_step) {
    name_last_arrival(&s->key.other, history);
    return 0;
  }
  // A binary search for the oldest slice that reaches the step. The sign of the difference spares a branch.
  __u32 found = history->newest;
  for (int bit = SLICE_BITS - 1; bit >= 0; bit--) {
    __u64 reaches = (step - 1 - history->slices[(found - (1 << bit)) % SLICES].last_step) >> 63;
    barrier_var(reaches);
    found -= reaches << bit;
  }
  s->key.other = history->slices[found % SLICES].process;
  return 0;
}
