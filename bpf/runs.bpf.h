// Running stalls. A run lasts from one sleep to the next, through preemptions and short waits for a disk. A
// long one is a stall only in a thread that normally rests, like an event loop: it has slept a few times, and
// of late for at least half the CPU time of its long runs.
#pragma once

#include "bpf/counts.bpf.h"
#include "bpf/threads.bpf.h"

// In stalls. So much rest is remembered, and so much makes up for any run.
#define MOST_EASE 20

static __always_inline bool is_rest(__u32 state, __u64 length) {
  return (state & TASK_INTERRUPTIBLE) || length >= control.stall;
}

// A run that mostly waited for a CPU is the run queue's stall.
static __always_inline bool is_long_run(const struct thread* thread, struct task_struct* task, __u64 began,
                                        __u64 end) {
  const __u64 stall = control.stall;
  return began && end >= began + stall && task->se.sum_exec_runtime - thread->run_runtime >= stall / 2;
}

static __always_inline bool normally_rests(const struct thread* thread) {
  return thread->rests >= RESTS_OF_A_LOOP && thread->ease >= (__s64)control.stall;
}

// The part of a run that nobody has counted. Hooks and scans can both get here.
static __always_inline struct wait_part claim_run(struct thread* thread, __u64 began, __u64 end) {
  const __u64 counted = __sync_lock_test_and_set(&thread->run_counted, end);
  const __u64 from = counted > began ? counted : began;
  return (struct wait_part){end > from ? end - from : counted != end, end - began, end};
}

// For a thread that is back from a rest. Returns the run before that, if it was a stall.
static __always_inline struct wait_part begin_next_run(struct thread* thread, struct task_struct* task,
                                                       __u64 now) {
  const __u64 began = thread->run_began;
  const __u64 end = thread->left;
  const __s64 most = MOST_EASE * control.stall;
  struct wait_part overrun = {};
  __s64 ease = thread->ease;
  if (is_long_run(thread, task, began, end)) {
    if (normally_rests(thread)) overrun = claim_run(thread, began, end);
    ease -= (__s64)((task->se.sum_exec_runtime - thread->run_runtime) / 2);
    if (ease < -most) ease = -most;
  }
  if (thread->runnable > end) ease += (__s64)(thread->runnable - end);
  thread->ease = ease < most ? ease : most;
  thread->rests += thread->rests < RESTS_OF_A_LOOP;
  thread->run_began = now;
  thread->run_runtime = task->se.sum_exec_runtime;
  return overrun;
}

// For a thread that exits, as a stuck one does when a watchdog kills it. Any program may be interrupted here,
// so this one has no scratch space, and relies on the run's samples to have announced its cgroup.
static __always_inline void end_last_run(struct thread* thread, struct task_struct* task, __u64 now) {
  const __u64 began = thread->run_began;
  const enum verdict verdict =
      normally_rests(thread) && is_long_run(thread, task, began, now) ? judge(task) : NOT_TARGET;
  thread->run_began = 0;
  if (verdict == NOT_TARGET) return;
  struct wick_count_record* record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
  if (!record) {
    count_loss(WICK_LOST_COUNTS_FULL, 1);
    return;
  }
  const __u64 weight = claim_run(thread, began, now).weight;
  record->type = WICK_RECORD_COUNT;
  describe_thread(&record->key, task, verdict, now);
  record->key.kind = WICK_KIND_OVERRUN;
  record->key.cgroup = task->cgroups->dfl_cgrp->kn->id;
  record->count = (struct wick_count){.amount = weight};
  record->stall =
      (struct wick_stall){.began = unix_time(began), .from = unix_time(now - weight), .end = unix_time(now)};
  bpf_ringbuf_submit(record, wake_if_filling());
}

// A new program has new habits.
static __always_inline void forget_rests(struct thread* thread) {
  thread->rests = 0;
  thread->ease = 0;
  thread->run_began = 0;
}

// For a count that has no stacks yet.
static __always_inline void set_overrun(struct scratch* s, const struct wait_part* run) {
  set_wait(s, WICK_KIND_OVERRUN, run->weight, run->length, run->end);
  set_stall(s, run->length, run->end, 0);
}
