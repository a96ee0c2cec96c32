// Wick's BPF programs. Each header holds one concern; this file holds the places where the kernel calls in.
#include "bpf/counters.bpf.h"
#include "bpf/hook_cost.bpf.h"
#include "bpf/open_waits.bpf.h"
#include "bpf/processes/exits.bpf.h"
#include "bpf/processes/faults.bpf.h"
#include "bpf/processes/sizes.bpf.h"
#include "bpf/ticks.bpf.h"
#include "bpf/trace/programs.bpf.h"

// The kernel offers the helpers that read memory only to programs under a GPL-compatible licence.
char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline void take_interrupted_stacks(struct scratch* s, struct saved_registers* interrupted,
                                                    struct task_struct* task) {
  if (!in_user_mode(interrupted)) take_kernel_stack(s, interrupted);
  take_user_stack(s, task);
}

SEC("perf_event")
int on_timer(struct saved_registers* interrupted) {
  const __u64 now = bpf_ktime_get_ns();
  struct wick_cpu* cpu = this_cpu();
  if (!cpu || !cpu->timer.restarted) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  const struct tick tick = judge_tick(cpu, task, now);
  const __u64 period = cpu->timer.period;
  const __u64 weight = period + cpu->timer.unweighed;
  if (tick.is_sample) cpu->timer.unweighed = 0;
  if (task->pid == 0) return 0;
  cpu->busy_ticks++;
  const enum verdict verdict = judge(task);
  struct thread* thread = thread_of(task);
  follow_task_clock(thread, task, now);
  if (verdict == NOT_TARGET) {
    if (thread) forget_cpu_time(thread, now);
    cpu->nanoseconds[WICK_IN_TIMER] += bpf_ktime_get_ns() - now;
    return 0;
  }
  if (tick.skipped) count_loss(WICK_LOST_TIMER_SKIPPED, tick.skipped);

  struct scratch* s = begin_run(cpu, WICK_IN_TIMER, now);
  if (!s) return 0;
  begin_count(s, task, verdict, now);
  take_interrupted_stacks(s, interrupted, task);
  if (s->key.tid == control.watched_tid && is_string_instruction(*program_counter(interrupted)))
    send_write(s, 0, period, now);
  const __u64 stolen = take_stolen_time(thread, task, now, tick.stolen * period, (__s64)period);
  if (tick.is_sample) {
    set_sample(s, weigh_sample(thread, (__s64)weight), now);
    if (thread && control.counters) {
      settle_counters(thread);
      take_counters(s, thread, false);
    }
    add_count(s);
  }
  if (stolen) {
    s->key.kind = WICK_KIND_RUNQUEUE;
    s->key.flags |= WICK_STOLEN;
    s->count = (struct wick_count){.amount = stolen};
    add_count(s);
  }
  end_run(cpu, WICK_IN_TIMER, now);
  return 0;
}

// Its cookie is period << 8 | the event's number, or else address << 8 | WICK_WATCHPOINT. The kernel counts a
// watchpoint's hit towards its limit only if this returns 1.
SEC("perf_event")
int on_event(struct saved_registers* interrupted) {
  const __u64 cookie = bpf_get_attach_cookie(interrupted);
  const bool is_watchpoint = (cookie & 0xff) == WICK_WATCHPOINT;
  const __u32 stride = is_watchpoint ? 1 : control.event_stride;
  if (stride == 0 || bpf_get_prandom_u32() % stride != 0) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  const enum verdict verdict = judge(task);
  struct wick_cpu* cpu = this_cpu();
  if (verdict == NOT_TARGET || !cpu) return is_watchpoint;
  const __u64 now = bpf_ktime_get_ns();
  struct scratch* s = begin_event_run(cpu, now);
  if (!s) {
    count_loss(WICK_LOST_TIMER_SKIPPED, 1);
    return is_watchpoint;
  }
  begin_count(s, task, verdict, now);
  s->key.kind = WICK_KIND_EVENT + (cookie & 0xff);
  s->count.amount = (cookie >> 8) * stride;
  take_interrupted_stacks(s, interrupted, task);
  if (is_watchpoint) {
    send_write(s, cookie >> 8, 0, now);
  } else {
    add_count(s);
  }
  end_run(cpu, WICK_IN_EVENT, now);
  return is_watchpoint;
}

// For both page_fault_user and page_fault_kernel.
SEC("raw_tp")
int on_fault(const __u64* arguments) {
#ifndef WICK_ARM64
  const __u64 present_or_code = 1 << 0 | 1 << 4;
  if (arguments[2] & present_or_code) return 0;
#endif
  return sample_fault(arguments[0]);
}

// Where the kernel lacks those tracepoints. It costs more.
SEC("perf_event")
int on_fault_event(const struct fault_event* event) { return sample_fault(event->address); }

SEC("tp_btf/sched_switch")
int on_switch(__u64* arguments) {
  if (!control.sees_switches) return 0;  // It stays attached where some CPUs must not be interrupted.
  const struct hook_timing timing = begin_hook();
  const bool is_preemption = (bool)arguments[0];
  struct task_struct* previous = (struct task_struct*)arguments[1];
  struct task_struct* next = (struct task_struct*)arguments[2];
  const __u32 state = arguments[3];
  struct thread* leaving = thread_of(previous);
  if (timing.is_left_alone) {
    lose_sight_of(leaving);
    lose_sight_of(thread_of(next));
    return 0;
  }
  if (control.counters) {
    settle_counters(leaving);
    if (leaving && state == TASK_DEAD && !is_preemption) flush_counters(leaving, previous, arguments);
  }

  const __u64 threshold = control.threshold;
  struct resume* resume = this_resume();
  if (!threshold || !resume) return end_hook(timing);
  if (resume->is_due) count_loss(WICK_LOST_RESUMES, 1);
  resume->is_due = false;
  resume->task = (__u64)next;
  // Set only if the leaving task is followed. The tests below ask it and not `leaving`, because clang would
  // join two tests of pointers into an OR, which the verifier refuses.
  __u64 left_at = 0;
  if (leaving) {
    // A task can be preempted after it has set a state for going to sleep. A signal can also cancel the
    // sleep.
    const bool is_runnable = is_preemption || state == TASK_RUNNING || previous->__state == TASK_RUNNING;
    left_at = bpf_ktime_get_ns();
    switch_out(leaving, previous, is_runnable, left_at);
  }
  struct thread* arriving = thread_of(next);
  if (!arriving) {
    if (left_at) begin_ignoring_steal(next);
    return end_hook(timing);
  }
  const __u64 now = left_at ? left_at : bpf_ktime_get_ns();
  __u64 wake_delay = 0;
  if (is_followed(arriving)) {
    switch_in(arriving, next, true, resume, now, threshold);
    if (previous->pid == 0) wake_delay = resume->runqueue.length;
  }
  if (!left_at) {
    resume->others_left = now;
    end_ignoring_steal(next, wake_delay);
  }
  return end_hook(timing);
}

// Unlike sched_wakeup, this one always runs in the waker.
SEC("tp_btf/sched_waking")
int on_waking(__u64* arguments) {
  const struct hook_timing timing = begin_hook();
  wake(arguments, (struct task_struct*)arguments[0]);
  return end_hook(timing);
}

static __always_inline int after_switch(void* context) {
  const struct hook_timing timing = begin_hook();
  if (!timing.is_left_alone) {
    resume_thread(context);
    note_who_has_the_cpu(bpf_get_current_task_btf());
  } else if (!control.sees_switches) {
    lose_sight_of(thread_of(bpf_get_current_task_btf()));
  }
  return end_hook(timing);
}

// From Linux 6.16.
SEC("tp_btf/sched_exit_tp")
int on_resume(void* context) { return after_switch(context); }

// Before that, the return of finish_task_switch. At its entry the run queue is still locked.
SEC("kretprobe")
int on_resume_by_probe(void* context) { return after_switch(context); }

// Unlike sched_process_fork, this one also sees the threads that the kernel makes for a process, as io_uring
// does.
SEC("tp_btf/task_newtask")
int on_fork(const __u64* arguments) {
  struct task_struct* child = (struct task_struct*)arguments[0];
  follow_child(bpf_get_current_task_btf(), child);
  if (control.threshold || control.counters) adopt_thread(child, false, true);
  return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(const __u64* arguments) {
  struct task_struct* task = (struct task_struct*)arguments[0];
  struct thread* thread = thread_of(task);
  if (!thread) return 0;
  forget_rests(thread);
  thread->peak_before_exec = task->signal->maxrss;
  return 0;
}

SEC("tp_btf/signal_generate")
int on_signal(const __u64* arguments) {
  __u64 details = 0;  // Read as a number, since it need not be a pointer.
  bpf_probe_read_kernel(&details, sizeof(details), &arguments[1]);
  note_signal(arguments[0], (struct task_struct*)arguments[2], details);
  return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(const __u64* arguments) {
  struct task_struct* task = (struct task_struct*)arguments[0];
  struct thread* thread = thread_of(task);
  if (is_followed(thread)) end_last_run(thread, task, bpf_ktime_get_ns());
  record_exit(task);
  return 0;
}

// Later than the exit itself, whose CPU time belongs to the target.
SEC("tp_btf/sched_process_free")
int on_free(const __u64* arguments) {
  forget_process((struct task_struct*)arguments[0]);
  return 0;
}

// Finds the descendants that a named process already has.
SEC("iter/task")
int find_descendants(struct bpf_iter__task* iteration) {
  struct task_struct* task = iteration->task;
  if (!task || task->pid != task->tgid) return 0;
  const __u32 named = named_ancestor((__u64)BPF_CORE_READ(task, group_leader));
  if (named) add_target_process(task, named);
  return 0;
}

// Writes a byte for each living thread of the named processes and their descendants.
SEC("iter/task")
int find_living_targets(struct bpf_iter__task* iteration) {
  struct task_struct* task = iteration->task;
  if (!task || task->exit_state) return 0;
  const __u32 pid = task->tgid;
  if (bpf_map_lookup_elem(&target_pids, &pid)) bpf_seq_write(iteration->meta->seq, &pid, 1);
  return 0;
}

static __always_inline void notice_target(struct task_struct* task, __u32 number) {
  struct wick_cpu* cpu = bpf_map_lookup_elem(&cpus, &number);
  if (cpu && cpu->is_left_alone && judge(task) == TARGET) cpu->has_had_target = 1;
}

// These three find the CPUs that are left alone and that a recording's targets run on. A switch can go
// unseen, and a new thread gets its first CPU without a migration.
SEC("tp_btf/sched_migrate_task")
int notice_migration(const __u64* arguments) {
  notice_target((struct task_struct*)arguments[0], arguments[1]);
  return 0;
}

SEC("tp_btf/sched_switch")
int notice_arrival(const __u64* arguments) {
  notice_target((struct task_struct*)arguments[2], bpf_get_smp_processor_id());
  return 0;
}

SEC("iter/task")
int find_target_cpus(struct bpf_iter__task* iteration) {
  struct task_struct* task = iteration->task;
  if (task && task->__state == TASK_RUNNING) notice_target(task, cpu_of(task));
  return 0;
}

// Runs on one of the daemon's own threads.
SEC("iter/task")
int note_own_root(struct bpf_iter__task* iteration) {
  struct task_struct* task = iteration->task;
  if (task) own_root = place_of(&BPF_CORE_READ(task, fs)->root);
  return 0;
}

SEC("iter/task")
int adopt_threads(struct bpf_iter__task* iteration) {
  struct task_struct* task = iteration->task;
  if (!task || task->exit_state) return 0;
  adopt_thread(task, is_on_cpu(task), task->__state == TASK_RUNNING);
  return 0;
}

SEC("iter/task")
int scan_sizes(struct bpf_iter__task* iteration) {
  struct task_struct* task = iteration->task;
  if (task) scan_size(iteration->meta->seq, task);
  return 0;
}

SEC("iter/task")
int scan_open_waits(struct bpf_iter__task* iteration) {
  struct task_struct* task = iteration->task;
  struct thread* thread = task ? thread_of(task) : NULL;
  if (!thread || task->exit_state) return 0;
  if (control.counters && control.scan == WICK_SCAN_CREDIT && !is_on_cpu(task))
    flush_counters(thread, task, NULL);
  if (is_followed(thread)) scan_thread(iteration->meta->seq, thread, task);
  return 0;
}
