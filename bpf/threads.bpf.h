// What Wick remembers about each thread. It is made at fork or by an iterator, and never during a switch.
#pragma once

#include "bpf/tasks.bpf.h"

// Picks short waits in proportion to their length. They are laid end to end and cut into stretches of one
// threshold, and the wait that holds a random point of a stretch stands for all of it. So each thread's total
// is right to within one threshold, and no rhythm can stay in step with the picks.
struct picker {
  __u32 threshold;  // For which the pick was placed; 0 at first.
  __u32 until_pick;
  __u32 after_pick;  // The rest of the pick's stretch.
};

// One part of a wait that the resume hook is to record.
struct wait_part {
  __u64 weight;  // 0: not picked.
  __u64 length;
  __u64 end;
};

struct thread {
  __u64 left;               // When it left the CPU. 0 while it runs.
  __u64 runnable;           // When it became runnable. 0 while it is blocked.
  __u64 credited;           // Its time is accounted for up to here. A scan of the open waits moves this on.
  __s64 cpu_owed;           // Its time on a CPU, less what its samples have weighed.
  __u64 runtime_when_left;  // The scheduler's own account of its CPU time.
  struct picker blocked_picker;
  struct picker runqueue_picker;
  __u16 flags;  // Of wick_count_flag.
  bool was_preempted;
  __u32 generation;
  struct wick_name preempted_by;

  struct wait_part blocked;
  __u64 waker_stack;
  struct wick_name waker;
  __u64 described;  // The wait that the daemon knows, by its `left`.
  __u64 switches_when_described;

  __u32 pid;  // In a pid namespace, a task has lost its numbers by its last switch.
  __u32 tid;
  __u32 counter_generation;
  struct bpf_perf_event_value counters[WICK_MAX_COUNTERS];  // Its share since its last sample.
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct thread);
} threads SEC(".maps");

static __always_inline struct thread* thread_of(struct task_struct* task) {
  return bpf_task_storage_get(&threads, task, NULL, 0);
}

// The field's size differs between kernels.
static __always_inline bool is_on_cpu(struct task_struct* task) {
  return BPF_CORE_READ_BITFIELD(task, on_cpu);
}

// Begins a stretch, and returns how far into it the pick lies.
static __always_inline __u32 place_pick(struct picker* picker, __u32 threshold) {
  const __u32 point = bpf_get_prandom_u32() % threshold;
  picker->after_pick = threshold - point;
  return point;
}

// The weight of a wait shorter than `threshold`. It can hold the picks of two stretches.
static __always_inline __u64 pick(struct picker* picker, __u32 length, __u32 threshold) {
  if (picker->threshold != threshold) picker->until_pick = place_pick(picker, threshold);
  picker->threshold = threshold;
  __u64 weight = 0;
  for (int i = 0; i < 2 && length > picker->until_pick; i++) {
    weight += threshold;
    picker->until_pick += picker->after_pick;
    picker->until_pick += place_pick(picker, threshold);
  }
  picker->until_pick = length < picker->until_pick ? picker->until_pick - length : 0;
  return weight;
}

// For the running thread. If no hook saw it arrive, it is still taken to be
// waiting. That wait is lost, but the scheduler knows how long the thread has run since.
static __always_inline void credit_cpu_time(struct thread* thread, struct task_struct* task, __u64 now) {
  if (thread->left == 0) {
    if (thread->credited) thread->cpu_owed += (__s64)(now - thread->credited);
  } else if (thread->generation == control.wait_generation) {
    count_loss(WICK_LOST_RESUMES, 1);
    thread->cpu_owed += (__s64)(task->se.sum_exec_runtime - thread->runtime_when_left);
    thread->left = 0;
  }
  thread->credited = now;
}

// For a thread on a CPU that is left alone. None of its time counts until it runs on a sampled one.
static __always_inline void lose_sight_of(struct thread* thread) {
  if (!thread) return;
  thread->left = 0;
  thread->credited = 0;
  thread->blocked.weight = 0;
}

// For a running thread that is no target, but may become one.
static __always_inline void forget_cpu_time(struct thread* thread, __u64 now) {
  thread->cpu_owed = 0;
  thread->credited = now;
  thread->counter_generation = 0;
}

static __always_inline bool has_true_cpu_time(const struct thread* thread) {
  return thread && control.threshold && thread->generation == control.wait_generation;
}

// Brings the running thread's time up to `now`, and takes out of it as much of `stolen` as it can have
// suffered.
static __always_inline __u64 take_stolen_time(struct thread* thread, struct task_struct* task, __u64 now,
                                              __u64 stolen, __s64 period) {
  if (!has_true_cpu_time(thread)) return 0;
  credit_cpu_time(thread, task, now);
  const __u64 most = (thread->cpu_owed > 0 ? thread->cpu_owed : 0) + period;
  if (stolen > most) stolen = most;
  thread->cpu_owed -= (__s64)stolen;
  return stolen;
}

// The weight of a timer sample. A thread that runs in short bursts is hit by chance, and less often than is
// fair if timers wake it, because the kernel bunches those with the sampling timer. The switches give its
// true time, so its samples weigh more or less than a period until the total is right again. A thread that
// runs steadily, or lives for less than two periods, is never corrected.
static __always_inline __u64 weigh_sample(struct thread* thread, __s64 period) {
  if (!has_true_cpu_time(thread)) return period;
  const __s64 most_owed = 32 * period + 100000000;  // More is a pause of the whole machine.
  if (thread->cpu_owed > most_owed) thread->cpu_owed = most_owed;
  if (thread->cpu_owed < -most_owed) thread->cpu_owed = -most_owed;

  const __s64 tolerated = period + (period >> 1);
  const __s64 error =
      thread->cpu_owed - (period >> 1);  // On average a sample falls in the middle of its period.
  __s64 weight = period;
  if (error > tolerated) weight += (error - tolerated) >> 1;
  if (error < -tolerated) weight += (error + tolerated) >> 1;
  if (weight > 4 * period) weight = 4 * period;
  if (weight < period >> 2) weight = period >> 2;
  thread->cpu_owed -= weight;
  return weight;
}

static __always_inline __u64 switches_of(struct task_struct* task) { return task->nvcsw + task->nivcsw; }

// Whether a thread has slept all through a gap in the hooks, so that the daemon need not read its stack
// again. The wait must be past any threshold, since only such a one is counted from `credited` and not from
// `left`.
static __always_inline bool is_same_sleep(const struct thread* thread, struct task_struct* task, __u64 now) {
  return thread->left && thread->left + SECOND < now && !thread->runnable &&
         thread->described == thread->left && thread->switches_when_described == switches_of(task);
}

// Starts to account for a thread's time from now.
static __always_inline void adopt_thread(struct task_struct* task, bool is_running, bool is_runnable) {
  if (task->pid == 0 || (!control.adopt_all && judge(task) == NOT_TARGET)) return;
  struct thread* thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!thread) {
    count_loss(WICK_LOST_THREADS, 1);
    return;
  }
  thread->pid = pid_of(task);
  thread->tid = tid_of(task);
  if (control.threshold == 0 || thread->generation == control.wait_generation) return;
  const __u64 now = bpf_ktime_get_ns();
  thread->blocked.weight = 0;
  thread->cpu_owed = 0;
  thread->flags = BPF_CORE_READ_BITFIELD(task, in_iowait) ? WICK_WAITS_FOR_IO : 0;
  thread->was_preempted = false;
  thread->runtime_when_left = task->se.sum_exec_runtime;
  thread->credited = now;
  if (is_running || is_runnable || !is_same_sleep(thread, task, now)) thread->left = is_running ? 0 : now;
  thread->runnable = is_runnable ? now : 0;
  thread->generation = control.wait_generation;
}
