// Off-CPU time. A wait is blocked from the switch to the wake-up, and on the run queue from there to the next
// switch. The hooks on those paths only do arithmetic unless a part is picked. The stack is taken when the
// thread resumes: it has not changed, it is the running thread's, and no scheduler lock is held.
//
// The wake-up hook and the resume hook are enough, since the scheduler's own accounts tell them when a thread
// left. The switch hook, while it runs, sees that to the nanosecond, and sees CPU limits and stolen time.
#pragma once

#include "bpf/counts.bpf.h"
#include "bpf/cpu_history.bpf.h"
#include "bpf/lock_holders.bpf.h"
#include "bpf/places.bpf.h"
#include "bpf/runs.bpf.h"
#include "bpf/subjects.bpf.h"
#include "bpf/throttling.bpf.h"
#include "bpf/user_stack.bpf.h"

// From a switch to the resume hook that follows it on the same CPU.
struct resume {
  __u64 task;         // The last that the switch hook saw arrive.
  __u64 others_left;  // When a followed thread last took over from one that is not.
  bool is_due;
  bool has_missed_wakeup;
  __u32 queue;  // The CPU that `runqueue` waited for.
  struct wait_part runqueue;
  struct wait_part overrun;
  // Of the timer's last tick here: its time, and how far the scheduler's clock for tasks was behind.
  __u64 last_tick;
  __u64 task_clock_lag;
  struct release release;  // The wake-up hook has no room for it on its stack.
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

// Ends the part of a wait that began at `began`. The rest of a stall may have been credited by a scan.
static __always_inline struct wait_part end_part(struct thread* thread, struct picker* picker, __u64 began,
                                                 __u64 now, __u64 threshold) {
  const __u64 length = now > began ? now - began : 0;
  if (length < control.stall) {
    thread->credited = now;
    return (struct wait_part){length < threshold ? pick(picker, length, threshold) : length, length, now};
  }
  const __u64 credited = __sync_lock_test_and_set(&thread->credited, now);
  const __u64 from = credited > began ? credited : began;
  return (struct wait_part){now > from ? now - from : 1, length, now};
}

static __always_inline bool is_stall(const struct wait_part* part) { return part->length >= control.stall; }

static __always_inline void begin_wait(struct thread* thread, struct task_struct* task, bool is_runnable,
                                       __u64 left) {
  credit_cpu_time(thread, task, left);
  thread->runtime_when_left = task->se.sum_exec_runtime;
  thread->blocked.weight = 0;
  thread->was_preempted = is_runnable;
  thread->is_resting = !is_runnable;
  thread->runnable = is_runnable ? left : 0;
  thread->flags = !is_runnable && BPF_CORE_READ_BITFIELD(task, in_iowait) ? WICK_WAITS_FOR_IO : 0;
  barrier();  // A scan reads `left` first.
  thread->left = left;
}

static __always_inline void switch_out(struct thread* thread, struct task_struct* task, bool is_runnable,
                                       __u64 now) {
  begin_wait(thread, task, is_runnable, now);
  thread->switches = switches_of(task) - 1;
  if (is_runnable && is_throttled(task)) thread->flags = WICK_THROTTLED;
}

// Returns whether the thread is in a wait, whose start is then on record.
static __always_inline bool catch_up(struct thread* thread, struct task_struct* task) {
  if (!has_left_once(thread, task)) return false;
  if (thread->left) return true;
  begin_wait(thread, task, left_runnable(thread, task), time_left(thread, task));
  return true;
}

static __always_inline void switch_in(struct thread* thread, struct task_struct* task, bool is_switch_hook,
                                      struct resume* resume, __u64 now, __u64 threshold) {
  if (!catch_up(thread, task)) {
    if (thread->cpu_counted && switches_of(task) != thread->switches) count_loss(WICK_LOST_RESUMES, 1);
    resume->runqueue = (struct wait_part){};
    thread->credited = now;
    thread->run_began = 0;
    note_arrival(thread, task, now);
    return;
  }
  // A wake-up leaves no time on record if it comes while the thread is still on its way off the CPU.
  resume->has_missed_wakeup = !thread->runnable && !thread->was_woken_early;
  const __u64 began = thread->runnable ? thread->runnable : thread->left;
  resume->runqueue = end_part(thread, &thread->runqueue_picker, began, now, threshold);
  resume->overrun = thread->is_resting ? begin_next_run(thread, task, now) : (struct wait_part){};
  // A thread that changes queues mostly does so at the end of its wait, when another CPU falls idle.
  const __u32 preempted_on = thread->cpu;
  note_arrival(thread, task, now);
  resume->queue = thread->was_preempted ? preempted_on : thread->cpu;
  if (!thread->took_futex) thread->took_futex = now;
  resume->is_due = (resume->runqueue.weight | thread->blocked.weight | resume->overrun.weight) != 0;
  if (!resume->runqueue.weight) return;
  if (is_switch_hook ? was_throttled_in_queue(task) : was_throttled_in_wait(task, resume->runqueue.length))
    thread->flags |= WICK_THROTTLED;
}

// The scheduler leaves interrupts and stolen time out of a thread's CPU time, so time_left() would fall ever
// further behind in a long stay on the CPU. Call this at each tick. `thread` may be null.
static __always_inline void follow_task_clock(struct thread* thread, struct task_struct* task, __u64 now) {
  struct resume* resume = this_resume();
  if (!resume || !bpf_core_field_exists(struct cfs_rq, rq)) return;
  const struct rq* cpu = task->se.cfs_rq->rq;
  const __u64 lag = cpu->clock - cpu->clock_task;
  if (thread && thread->credited < resume->last_tick &&
      lag - resume->task_clock_lag < now - resume->last_tick)
    thread->ran_from += lag - resume->task_clock_lag;
  resume->last_tick = now;
  resume->task_clock_lag = lag;
}

static __always_inline void end_wait_run(struct wick_cpu* cpu, enum wick_context context, __u64 began,
                                         bool is_for_stall) {
  const __u64 before = cpu->nanoseconds[context];
  end_run(cpu, context, began);
  if (is_for_stall) cpu->stall_nanoseconds += cpu->nanoseconds[context] - before;
}

// The hooks need all of their stack for a walk, so their other large steps are not inlined. This one is for
// the running thread.
static __noinline void begin_own_count(struct scratch* s, enum verdict verdict, __u64 now) {
  if (verdict != NOT_TARGET) {
    begin_count(s, bpf_get_current_task_btf(), verdict, now);
    return;
  }
  s->key = (struct wick_count_key){.flags = WICK_IF_INTERRUPT};
  s->count = (struct wick_count){};
}

static __noinline void add_wakeup(struct scratch* s, struct thread* thread, struct task_struct* woken,
                                  enum verdict wanted, struct release* release) {
  if (wanted == TARGET_IF_NAME_MATCHES) {
    s->key.flags |= WICK_IF_OTHER_MATCHES;
    read_process_name(&s->key.other, woken);
  }
  if (thread->fate) s->key.flags |= WICK_ENDS_A_STALL;
  set_wait(s, WICK_KIND_WAKEUP, thread->blocked.weight, thread->blocked.length, release->now);
  s->count.amount = wakers_share(release);
  if (s->count.amount) add_count(s);
  remember_hold(release, s);
  struct task_struct* waker = bpf_get_current_task_btf();
  thread->waker_stack = s->key.kernel_stack;
  read_process_name(&thread->waker, waker);
  thread->waker_pid = pid_of(waker);
  thread->waker_tid = tid_of(waker);
}

static __always_inline void forget_waker(struct thread* thread) {
  thread->waker_stack = WICK_NO_STACK;
  thread->waker = (struct wick_name){};
  thread->waker_pid = thread->waker_tid = 0;
}

// Only here does the waker's stack exist. An interrupt runs on top of any task, target or not, and the daemon
// tells the two apart by the kernel frames.
static __always_inline void record_wakeup(void* context, struct thread* thread, struct task_struct* woken,
                                          struct release* release) {
  const __u64 now = release->now;
  const enum verdict wanted = judge(woken);
  struct wick_cpu* cpu = this_cpu();
  if (cpu && cpu->is_left_alone) {
    forget_waker(thread);
    return;
  }
  struct scratch* s = wanted != NOT_TARGET && cpu ? begin_run(cpu, WICK_IN_WAKEUP, now) : NULL;
  if (!s) return;
  struct task_struct* waker = bpf_get_current_task_btf();
  const enum verdict verdict = judge(waker);
  begin_own_count(s, verdict, now);
  if (verdict != NOT_TARGET) take_user_stack(s, waker);
  take_kernel_stack(s, context);
  add_wakeup(s, thread, woken, wanted, release);
  end_wait_run(cpu, WICK_IN_WAKEUP, now, thread->fate != 0);
}

static __always_inline void wake(void* context, struct task_struct* task) {
  struct thread* thread = thread_of(task);
  const __u64 threshold = control.threshold;
  if (!threshold || !is_followed(thread)) return;
  // The scheduler counts a switch a moment before its hook runs, which must then find no wait under way.
  if ((control.sees_switches && !thread->left && is_on_cpu(task)) || !catch_up(thread, task)) {
    thread->was_woken_early = true;
    return;
  }
  if (thread->runnable) return;
  const __u64 now = bpf_ktime_get_ns();
  thread->runnable = now;
  thread->blocked = end_part(thread, &thread->blocked_picker, thread->left, now, threshold);
  thread->is_resting = is_rest(task->__state, thread->blocked.length);
  if (!bpf_core_field_exists(task->throttled) && is_throttled(task)) thread->flags |= WICK_THROTTLED;
  if (!thread->blocked.weight && thread->blocked.length < SHORTEST_SHARED_WAIT) return;
  thread->fate = 0;
  if (is_stall(&thread->blocked)) judge_blocked_stall(thread, task);
  struct resume* resume = this_resume();
  if (!resume) return;
  struct release* release = &resume->release;
  begin_release(release, thread, task);
  if (release->recorded || release->needs_stack) record_wakeup(context, thread, task, release);
  end_release(release, thread, task);
}

// Fills in what only one part of a wait has. `flags` are those of both parts.
static __always_inline void describe_blocked(struct scratch* s, const struct thread* thread, __u16 flags) {
  s->key.flags = flags | (thread->flags & WICK_WAITS_FOR_IO);
  s->key.waker_stack = thread->waker_stack;
  s->key.other = thread->waker;
}

// For the last `length` of a wait for that CPU.
static __always_inline void describe_runqueue(struct scratch* s, struct task_struct* task, __u16 flags,
                                              __u32 cpu, __u64 length) {
  s->key.flags = flags;
  s->key.waker_stack = WICK_NO_STACK;
  s->key.other = (struct wick_name){};
  if (!(flags & WICK_THROTTLED)) name_who_had_the_cpu(s, cpu, scheduler_clock(task), length);
}

static __always_inline void end_runqueue(struct scratch* s, const struct thread* thread,
                                         struct task_struct* task, const struct resume* resume, __u16 flags) {
  const struct wait_part* part = &resume->runqueue;
  describe_runqueue(s, task, flags | (thread->flags & WICK_THROTTLED), resume->queue,
                    part->weight < part->length ? part->weight : part->length);
  set_wait(s, WICK_KIND_RUNQUEUE, part->weight, part->length, part->end);
}

// For a count that has no stacks yet. The threads of a large process share their sums, so that those stay
// few.
__noinline int add_thinned(struct scratch* s, __u64 place, int fate) {
  if (!s) return 0;
  struct task_struct* task = (struct task_struct*)s->task;
  if (BPF_CORE_READ(task, signal, nr_threads) > MOST_THREADS_APART) {
    s->key.tid = 0;
    __builtin_memset(s->key.thread, 0, sizeof(s->key.thread));
  }
  s->key.flags |= WICK_THINNED;
  s->key.user_stack = place;
  const __u64 waits = fate & FOR_THE_SKIPPED ? FLOOD_STRIDE : 1;
  s->count.amount *= waits;
  count_loss(fate & REPEATED ? WICK_LOST_IDLE_WAITS : WICK_LOST_STALLS, waits);
  return add_count(s);
}

// Ends the wait here if no switch hook has: it is off, or this kernel runs none when certain tasks leave.
static __always_inline void catch_unseen_switch(struct resume* resume, struct task_struct* task) {
  if (control.sees_switches && resume->task == (__u64)task) return;
  resume->task = (__u64)task;
  const __u64 threshold = control.threshold;
  struct thread* thread = thread_of(task);
  if (!threshold || !is_followed(thread)) return;
  if (thread->left || !thread->cpu_counted || switches_of(task) != thread->switches)
    switch_in(thread, task, false, resume, bpf_ktime_get_ns(), threshold);
}

static __always_inline void record_blocked(struct scratch* s, struct thread* thread, struct task_struct* task,
                                           __u16 flags) {
  const struct wait_part* part = &thread->blocked;
  describe_blocked(s, thread, flags | (thread->fate & REPEATED ? WICK_REPEATED : 0));
  note_subject(s, task);
  set_wait(s, WICK_KIND_BLOCKED, part->weight, part->length, part->end);
  if (thread->fate) {
    thread->has_stack_of_place = note_stack_at(s, thread->place);
    set_stall(s, part->length, part->end, thread->place);
    s->stall.waker_pid = thread->waker_pid;
    s->stall.waker_tid = thread->waker_tid;
    add_stall(s);
  } else {
    add_count(s);
  }
  s->key.subject = 0;
}

static __noinline void record_runqueue(struct scratch* s, const struct thread* thread,
                                       struct task_struct* task, const struct resume* resume, __u16 flags) {
  const struct wait_part* part = &resume->runqueue;
  end_runqueue(s, thread, task, resume, flags);
  if (is_stall(part)) {
    set_stall(s, part->length, part->end, runqueue_place(task));
    add_stall(s);
  } else {
    add_count(s);
  }
}

// Records the parts that need no walk, and takes their weight away.
static __noinline void record_without_stacks(struct scratch* s, struct thread* thread,
                                             struct task_struct* task, struct resume* resume, __u64 now) {
  if (resume->overrun.weight) {
    set_overrun(s, &resume->overrun);
    add_stall(s);
  }
  struct wait_part* part = &thread->blocked;
  // The kernel can skip the wake-up hook. A long wait was then a sleep, and nobody knows who ended it.
  if (resume->has_missed_wakeup && is_stall(&resume->runqueue)) {
    *part = resume->runqueue;
    resume->runqueue = (struct wait_part){};
    forget_waker(thread);
    judge_blocked_stall(thread, task);
  }
  if (part->weight && (thread->fate & THINNED)) {
    set_wait(s, WICK_KIND_BLOCKED, part->weight, part->length, part->end);
    add_thinned(s, thread->place, thread->fate);
    part->weight = 0;
  }
  part = &resume->runqueue;
  if (part->weight && is_stall(part) &&
      fate_of(thread, task, runqueue_place(task), now, NO_HABIT) == THINNED) {
    end_runqueue(s, thread, task, resume, s->key.flags);
    add_thinned(s, runqueue_place(task), THINNED);
    part->weight = 0;
  }
}

static __always_inline void resume_thread(void* context) {
  struct resume* resume = this_resume();
  if (!resume) return;
  struct task_struct* task = bpf_get_current_task_btf();
  catch_unseen_switch(resume, task);
  if (!resume->is_due) return;
  resume->is_due = false;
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
  begin_own_count(s, verdict, now);
  record_without_stacks(s, thread, task, resume, now);
  if (!(thread->blocked.weight | resume->runqueue.weight)) {
    leave_run(cpu, WICK_IN_RESUME);  // No pace makes this cheaper, so it counts as the hook's own time.
    return;
  }
  if (s->key.flags & WICK_THINNED) begin_own_count(s, verdict, now);
  take_kernel_stack(s, context);
  take_user_stack(s, task);
  const __u16 flags = s->key.flags;
  if (thread->blocked.weight) record_blocked(s, thread, task, flags);
  if (resume->runqueue.weight) record_runqueue(s, thread, task, resume, flags);
  end_wait_run(cpu, WICK_IN_RESUME, now,
               is_stall(&resume->runqueue) || (thread->blocked.weight && thread->fate));
}
