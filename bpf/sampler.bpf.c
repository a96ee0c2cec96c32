// Wick's BPF programs. Each header holds one concern; this file holds the places where the kernel calls in.
#include "bpf/counts.bpf.h"
#include "bpf/user_stack.bpf.h"

// The kernel offers the helpers that read memory only to programs under a GPL-compatible licence.
char LICENSE[] SEC("license") = "Dual BSD/GPL";

// The kernel runs no sampling program during a BPF map system call, nor while it throttles perf events.
static __always_inline __u64 ticks_skipped(struct wick_cpu* cpu, __u64 now, __u64 period) {
  // The timer keeps its phase however late a tick is. The promptest tick so far shows that phase best.
  if (cpu->period != period || now < cpu->next_tick) cpu->next_tick = now;
  cpu->period = period;
  const __u64 skipped = (now - cpu->next_tick) / period;
  cpu->next_tick += (skipped + 1) * period;
  return skipped;
}

static __always_inline void take_kernel_stack(struct scratch* s, void* context) {
  name_kernel_stack(s, bpf_get_stack(context, s->stack.frames, WICK_MAX_KERNEL_FRAMES * sizeof(__u64), 0));
}

SEC("perf_event")
int on_timer(struct saved_registers* interrupted) {
  const __u64 now = bpf_ktime_get_ns();
  const __u64 period = control.period;
  struct wick_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u64 skipped = ticks_skipped(cpu, now, period);
  struct task_struct* task = bpf_get_current_task_btf();
  const enum verdict verdict = judge(task);
  if (verdict == NOT_TARGET) return 0;
  if (skipped) count_loss(WICK_LOST_TIMER_SKIPPED, skipped);

  struct scratch* s = begin_visit(cpu, WICK_IN_TIMER);
  if (!s) return 0;
  begin_count(s, task, verdict, now);
  s->count.samples = 1;
  s->count.nanoseconds = period;
  if (!in_user_mode(interrupted->cs)) take_kernel_stack(s, interrupted);
  take_user_stack(s, task);
  add_count(s);
  end_visit(cpu, WICK_IN_TIMER, now);
  return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(const __u64* arguments) {
  follow_child((struct task_struct*)arguments[0], (struct task_struct*)arguments[1]);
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
  if (task && task->pid == task->tgid && descends_from_named_pid((__u64)BPF_CORE_READ(task, group_leader))) {
    add_target_process(task);
  }
  return 0;
}
