// Off-CPU time. A wait is blocked from the switch to the wake-up, and on the run queue from there to the next
// switch. The hooks on those paths only do arithmetic unless a part is picked. The stack is taken when the
// thread resumes: it has not changed, it is the running thread's, and no scheduler lock is held.
#pragma once

#include "bpf/counts.bpf.h"
#include "bpf/threads.bpf.h"
#include "bpf/user_stack.bpf.h"

// From a switch to the resume hook that follows it on the same CPU.
struct resume {
  __u64 task;         // The last that the switch hook saw arrive.
  __u64 others_left;  // When a followed thread last took over from one that is not.
  bool is_due;
  struct wait_part runqueue;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct resume);
} resumes SEC(".maps");

static __always_inline struct resume* this_resume(void) {
  const __u32 zero = 0;
  return bpf_map_lookup_elem(&resumes, &zero);
}

// Ends the part of a wait that began at `began`. The rest of a long one may have been credited by a scan.
static __always_inline struct wait_part end_part(struct thread* thread, struct picker* picker, __u64 began,
                                                 __u64 now, __u64 threshold) {
  const __u64 length = now > began ? now - began : 0;
  if (length < threshold) {
    thread->credited = now;
    return (struct wait_part){pick(picker, length, threshold), length, now};
  }
  const __u64 from = __sync_lock_test_and_set(&thread->credited, now);
  const __u64 rest = now > from ? now - from : 0;
  return (struct wait_part){rest, rest, now};
}

// Whether a cgroup's CPU limit holds the task. Newer kernels stop single tasks, older ones the whole queue.
static __always_inline bool is_throttled(struct task_struct* task) {
  if (bpf_core_field_exists(task->throttled)) return task->throttled;
  if (!bpf_core_field_exists(struct cfs_rq, throttle_count)) return false;
  return task->se.cfs_rq->throttle_count > 0;
}

// On the older kernels, whether that happened after the task had joined the queue. Only the clock for load
// tracking has the last time, for a limit on any cgroup above, and keeps it afterwards.
static __always_inline bool was_throttled_in_queue(struct task_struct* task) {
  if (bpf_core_field_exists(task->throttled) || !bpf_core_field_exists(struct cfs_rq, throttled_clock_pelt) ||
      !bpf_core_field_exists(task->sched_info)) {
    return false;
  }
  const __u64 queued = BPF_CORE_READ(task, sched_info.last_queued);
  const __u64 throttled = task->se.cfs_rq->throttled_clock_pelt;
  const struct rq* cpu = task->se.cfs_rq->rq;
  return queued && throttled && cpu->clock_pelt - cpu->lost_idle_time - throttled <= cpu->clock - queued;
}

static __always_inline void note_who_has_the_cpu(struct thread* thread, struct task_struct* other) {
  if (!other || other->pid == 0) {
    thread->preempted_by = (struct wick_name){};
  } else {
    read_process_name(&thread->preempted_by, other);
  }
}

static __always_inline void switch_out(struct thread* thread, struct task_struct* task,
                                       struct task_struct* next, bool is_runnable, __u64 now) {
  credit_cpu_time(thread, task, now);
  thread->left = now;
  thread->runtime_when_left = task->se.sum_exec_runtime;
  thread->blocked.weight = 0;
  thread->was_preempted = is_runnable;
  if (is_runnable) {
    thread->runnable = now;
    thread->flags = is_throttled(task) ? WICK_THROTTLED : 0;
    note_who_has_the_cpu(thread, next);
  } else {
    thread->runnable = 0;
    thread->flags = BPF_CORE_READ_BITFIELD(task, in_iowait) ? WICK_WAITS_FOR_IO : 0;
  }
}

static __always_inline void switch_in(struct thread* thread, struct task_struct* task,
                                      struct task_struct* previous, struct resume* resume, __u64 now,
                                      __u64 threshold) {
  // With no wake-up on record, it came while the thread was still on its way off the CPU.
  const __u64 began = thread->runnable ? thread->runnable : thread->left;
  thread->left = 0;
  resume->runqueue = end_part(thread, &thread->runqueue_picker, began, now, threshold);
  resume->is_due = resume->runqueue.weight || thread->blocked.weight;
  if (!resume->runqueue.weight) return;
  if (!thread->was_preempted) note_who_has_the_cpu(thread, previous);
  if (was_throttled_in_queue(task)) thread->flags |= WICK_THROTTLED;
}

// Only here does the waker's stack exist. An interrupt runs on top of any task, target or not, and the daemon
// tells the two apart by the kernel frames.
static __always_inline void record_wakeup(void* context, struct thread* thread, struct task_struct* woken,
                                          __u64 now) {
  const enum verdict wanted = judge(woken);
  struct wick_cpu* cpu = this_cpu();
  if (cpu && cpu->is_left_alone) {
    thread->waker_stack = WICK_NO_STACK;
    thread->waker = (struct wick_name){};
    return;
  }
  struct scratch* s = wanted != NOT_TARGET && cpu ? begin_run(cpu, WICK_IN_WAKEUP, now) : NULL;
  if (!s) return;
  struct task_struct* waker = bpf_get_current_task_btf();
  const enum verdict verdict = judge(waker);
  if (verdict == NOT_TARGET) {
    s->key = (struct wick_count_key){.flags = WICK_IF_INTERRUPT};
    s->count = (struct wick_count){};
  } else {
    begin_count(s, waker, verdict, now);
    take_user_stack(s, waker);
  }
  take_kernel_stack(s, context);
  if (wanted == TARGET_IF_NAME_MATCHES) {
    s->key.flags |= WICK_IF_OTHER_MATCHES;
    read_process_name(&s->key.other, woken);
  }
  set_wait(s, WICK_KIND_WAKEUP, thread->blocked.weight, thread->blocked.length, now);
  add_count(s);
  thread->waker_stack = s->key.kernel_stack;
  read_process_name(&thread->waker, waker);
  end_run(cpu, WICK_IN_WAKEUP, now);
}

static __always_inline void wake(void* context, struct task_struct* task) {
  struct thread* thread = thread_of(task);
  const __u64 threshold = control.threshold;
  if (!thread || !thread->left || thread->runnable || !threshold) return;
  if (thread->generation != control.wait_generation) return;
  const __u64 now = bpf_ktime_get_ns();
  thread->runnable = now;
  thread->blocked = end_part(thread, &thread->blocked_picker, thread->left, now, threshold);
  if (!bpf_core_field_exists(task->throttled) && is_throttled(task)) thread->flags |= WICK_THROTTLED;
  if (thread->blocked.weight) record_wakeup(context, thread, task, now);
}

// Fills in what only one part of a wait has. `flags` are those of both parts.
static __always_inline void describe_blocked(struct scratch* s, const struct thread* thread, __u16 flags) {
  s->key.flags = flags | (thread->flags & WICK_WAITS_FOR_IO);
  s->key.waker_stack = thread->waker_stack;
  s->key.other = thread->waker;
}

static __always_inline void describe_runqueue(struct scratch* s, const struct thread* thread, __u16 flags) {
  s->key.flags = flags | (thread->flags & WICK_THROTTLED);
  s->key.waker_stack = WICK_NO_STACK;
  s->key.other = thread->flags & WICK_THROTTLED ? (struct wick_name){} : thread->preempted_by;
}

// Some kernels run no switch hook when certain tasks leave. The wait of the thread that followed ends here
// instead, and nobody knows who had the CPU.
static __always_inline void catch_missed_switch(struct resume* resume) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (resume->task == (__u64)task) return;
  resume->task = (__u64)task;
  const __u64 threshold = control.threshold;
  struct thread* thread = thread_of(task);
  if (!thread || !thread->left || !threshold || thread->generation != control.wait_generation) return;
  switch_in(thread, task, NULL, resume, bpf_ktime_get_ns(), threshold);
}

static __always_inline void resume_thread(void* context) {
  struct resume* resume = this_resume();
  if (!resume) return;
  catch_missed_switch(resume);
  if (!resume->is_due) return;
  resume->is_due = false;
  struct task_struct* task = bpf_get_current_task_btf();
  const enum verdict verdict = judge(task);
  if (verdict == NOT_TARGET) return;
  const __u64 now = bpf_ktime_get_ns();
  struct thread* thread = thread_of(task);
  struct wick_cpu* cpu = this_cpu();
  struct scratch* s = thread && cpu ? begin_run(cpu, WICK_IN_RESUME, now) : NULL;
  if (!s) {
    count_loss(WICK_LOST_RESUMES, 1);
    return;
  }
  begin_count(s, task, verdict, now);
  take_kernel_stack(s, context);
  take_user_stack(s, task);
  const __u16 flags = s->key.flags;
  if (thread->blocked.weight) {
    describe_blocked(s, thread, flags);
    set_wait(s, WICK_KIND_BLOCKED, thread->blocked.weight, thread->blocked.length, thread->blocked.end);
    add_count(s);
  }
  if (resume->runqueue.weight) {
    describe_runqueue(s, thread, flags);
    set_wait(s, WICK_KIND_RUNQUEUE, resume->runqueue.weight, resume->runqueue.length, resume->runqueue.end);
    add_count(s);
  }
  end_run(cpu, WICK_IN_RESUME, now);
}
