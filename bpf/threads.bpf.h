// What Wick remembers about each thread. It is made at fork or by an iterator, and never during a switch.
#pragma once

#include "bpf/picker.bpf.h"
#include "bpf/tasks.bpf.h"

#define RESTS_OF_A_LOOP 3

// What becomes of a part of a wait that is a stall.
enum fate { KEPT = 1, THINNED = 2, REPEATED = 4, SKIPPED = 8, FOR_THE_SKIPPED = 16 };

// One part of a wait that the resume hook is to record.
struct wait_part {
  __u64 weight;  // 0: not picked.
  __u64 length;
  __u64 end;
};

// What every switch needs comes first.
struct thread {
  __u64 left;         // When it left the CPU. 0 while it runs, and until some hook notices that it has left.
  __u64 runnable;     // When it became runnable. 0 while it is blocked.
  __u64 credited;     // Its waits are accounted for up to here. A scan of the open waits moves this on.
  __u64 cpu_counted;  // And its time on a CPU. 0 if it was last seen on a CPU that is left alone.
  __s64 cpu_owed;     // Its time on a CPU, less what its samples have weighed.
  __u64 ran_from;     // When it last arrived on a CPU, less the scheduler's account of its CPU time.
  __u32 switches;     // The scheduler's counts at that moment: all, and the voluntary ones.
  __u32 sleeps;
  __u32 generation;
  __u16 flags;  // Of wick_count_flag.
  bool was_preempted;
  bool is_resting;  // In a sleep that ends its run.
  struct picker blocked_picker;
  struct picker runqueue_picker;
  struct wait_part blocked;
  __u32 cpu;         // Where it last arrived.
  __u32 futex;       // The last that was handed to it, as in bpf/lock_holders.bpf.h.
  __u64 took_futex;  // When it got a CPU after that. 0 until then.

  // As in bpf/runs.bpf.h.
  __u64 run_began;
  __u64 run_runtime;
  __s64 ease;
  __u8 rests;

  bool was_woken_early;  // Since it last arrived, while it had yet to leave.

  __u8 fate;       // Of `blocked`.
  bool is_listed;  // A window has the start of its wait as an event, so the end must follow.
  bool has_stack_of_place;
  __u32 sleeps_at_stall;
  __u64 place;    // Of its last blocked stall.
  __u64 longest;  // Of its recent ones.
  __u64 run_counted;
  __u64 runtime_when_left;
  __u64 waker_stack;
  struct wick_name waker;
  __u32 waker_pid;
  __u32 waker_tid;
  __u64 described;  // The wait that the daemon knows, by its `left`.
  __u64 crowded;    // Or one that it does not want to know, since so many threads wait at `open_place`.
  __u64 open_place;
  __u64 peak_before_exec;  // In pages.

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

static __always_inline __u32 cpu_of(const struct task_struct* task) {
  return bpf_core_field_exists(task->cpu) ? task->cpu : task->thread_info.cpu;
}

static __always_inline bool is_followed(const struct thread* thread) {
  return thread && control.threshold && thread->generation == control.wait_generation;
}

static __always_inline __u32 switches_of(struct task_struct* task) { return task->nvcsw + task->nivcsw; }

static __always_inline void note_arrival(struct thread* thread, struct task_struct* task, __u64 now) {
  thread->left = 0;
  thread->was_woken_early = false;
  thread->cpu_counted = now;
  thread->ran_from = now - task->se.sum_exec_runtime;
  thread->switches = switches_of(task);
  thread->sleeps = task->nvcsw;
  thread->cpu = cpu_of(task);
}

// Whether a thread has left the CPU just once since it was seen to arrive.
static __always_inline bool has_left_once(const struct thread* thread, struct task_struct* task) {
  return switches_of(task) - thread->switches == 1 && thread->cpu_counted;
}

// These two are for such a thread, if no hook saw that. The scheduler's account of its CPU time stopped as it
// left.
static __always_inline __u64 time_left(const struct thread* thread, struct task_struct* task) {
  const __u64 left = thread->ran_from + task->se.sum_exec_runtime;
  return left > thread->cpu_counted ? left : thread->cpu_counted;
}

static __always_inline bool left_runnable(const struct thread* thread, struct task_struct* task) {
  return (__u32)task->nvcsw == thread->sleeps;
}

// For the running thread. If no hook saw it arrive, it is still taken to be waiting. That wait is lost, but
// the scheduler knows how long the thread has run since.
static __always_inline void credit_cpu_time(struct thread* thread, struct task_struct* task, __u64 now) {
  if (thread->left == 0) {
    if (thread->cpu_counted) thread->cpu_owed += (__s64)(now - thread->cpu_counted);
  } else if (thread->generation == control.wait_generation) {
    count_loss(WICK_LOST_RESUMES, 1);
    thread->cpu_owed += (__s64)(task->se.sum_exec_runtime - thread->runtime_when_left);
    thread->credited = now;
    thread->run_began = 0;
    note_arrival(thread, task, now);
  }
  thread->cpu_counted = now;
}

// For a thread on a CPU that is left alone. None of its time counts until it runs on a sampled one.
static __always_inline void lose_sight_of(struct thread* thread) {
  if (!thread) return;
  thread->left = 0;
  thread->cpu_counted = 0;
  thread->run_began = 0;
  thread->blocked.weight = 0;
}

// For a running thread that is no target, but may become one.
static __always_inline void forget_cpu_time(struct thread* thread, __u64 now) {
  thread->cpu_owed = 0;
  thread->cpu_counted = now;
  thread->counter_generation = 0;
}

// Brings the running thread's time up to `now`, and takes out of it as much of `stolen` as it can have
// suffered.
static __always_inline __u64 take_stolen_time(struct thread* thread, struct task_struct* task, __u64 now,
                                              __u64 stolen, __s64 period) {
  if (!is_followed(thread)) return 0;
  // The timer can come between a switch and the resume hook.
  if (!control.sees_switches && switches_of(task) != thread->switches) return 0;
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
  if (!is_followed(thread)) return period;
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
  note_arrival(thread, task, now);
  thread->switches -= !is_running;
  thread->left = is_running ? 0 : now;
  thread->runnable = is_runnable ? now : 0;
  thread->run_began = 0;
  thread->is_resting = true;
  thread->ease = 0;
  thread->rests = task->nvcsw >= RESTS_OF_A_LOOP * 8 ? RESTS_OF_A_LOOP : 0;
  thread->generation = control.wait_generation;
}
