// Whether a wait on the run queue is due to a cgroup's CPU limit, and so to no other process.
#pragma once

#include "bpf/kernel_types.h"

// Whether a limit holds the task. Newer kernels stop single tasks, older ones the whole queue.
static __always_inline bool is_throttled(struct task_struct* task) {
  if (bpf_core_field_exists(task->throttled)) return task->throttled;
  if (!bpf_core_field_exists(struct cfs_rq, throttle_count)) return false;
  return task->se.cfs_rq->throttle_count > 0;
}

// Whether one has stopped the task's queue in the last so many nanoseconds. Only the clock for load tracking
// has the last time, for a limit on any cgroup above, and keeps it afterwards.
static __always_inline bool was_throttled_within(struct task_struct* task, __u64 length) {
  if (!bpf_core_field_exists(struct cfs_rq, throttled_clock_pelt)) return false;
  const __u64 throttled = task->se.cfs_rq->throttled_clock_pelt;
  const struct rq* cpu = task->se.cfs_rq->rq;
  return throttled && cpu->clock_pelt - cpu->lost_idle_time - throttled <= length;
}

// For the switch hook on the older kernels: whether that happened after the task had joined the queue.
static __always_inline bool was_throttled_in_queue(struct task_struct* task) {
  if (bpf_core_field_exists(task->throttled) || !bpf_core_field_exists(struct cfs_rq, throttled_clock_pelt) ||
      !bpf_core_field_exists(task->sched_info)) {
    return false;
  }
  const __u64 queued = BPF_CORE_READ(task, sched_info.last_queued);
  return queued && was_throttled_within(task, task->se.cfs_rq->rq->clock - queued);
}

// Without that hook, for a wait that has just ended. A limit stops the queue a moment before the task leaves.
static __always_inline bool was_throttled_in_wait(struct task_struct* task, __u64 length) {
  const __u64 moment = 1000000;
  return was_throttled_within(task, length + moment);
}
