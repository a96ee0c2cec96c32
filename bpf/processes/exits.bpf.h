// How processes end. Each exit is an event, until there are too many of its kind: those add up in the maps.
#pragma once

#include "bpf/processes/state.bpf.h"

#define SIGKILL 9
#define SI_USER 0
#define SI_QUEUE (-1)
#define SI_TKILL (-6)
#define SIGNAL_OF(status) ((status) & 0x7f)
#define ENDING_SIGNALS \
  (1 << 1 | 1 << 2 | 1 << 3 | 1 << 6 | 1 << SIGKILL | 1 << 15)  // HUP, INT, QUIT, ABRT, TERM.

// So many events at once, and then one in so many nanoseconds: for one name and way to end, and for all.
#define EXITS_ALIKE 32
#define EXIT_ALIKE_SPACING (2 * SECOND)
#define EXITS_IN_ALL 1024
#define EXIT_SPACING (SECOND / 10)
#define EXIT_KINDS 256

__u64 exits_paid_until[EXIT_KINDS + 1];  // The last is for all.

// `details` is a kernel_siginfo, or else 0 for a user's signal and 1 for the kernel's.
static __always_inline bool is_from_kernel(__u64 details) {
  if (details <= 1) return details;
  const int code = BPF_CORE_READ((struct kernel_siginfo*)details, si_code);
  return code != SI_USER && code != SI_QUEUE && code != SI_TKILL;
}

// In the sender, and so before the kernel takes a victim's memory away.
static __always_inline void note_signal(__u32 signal, struct task_struct* target, __u64 details) {
  struct process_slot* slot = signal < 32 && (ENDING_SIGNALS >> signal & 1) ? slot_of(target) : NULL;
  if (!slot || !target->mm) return;
  struct task_struct* sender = bpf_get_current_task_btf();
  // Many programs clean up, and then raise the signal again.
  const bool is_echo = slot->signal == signal && sender->tgid == target->tgid;
  if (slot->signalled_pid == (__u32)target->tgid && (slot->signal == SIGKILL || is_echo) &&
      slot->signalled_start == target->group_leader->start_time)
    return;
  slot->signalled_pid = target->tgid;
  slot->signalled_start = target->group_leader->start_time;
  slot->signal = signal;
  slot->when_signalled = (struct wick_process_facts){.sender = is_from_kernel(details) ? 0 : pid_of(sender)};
  read_process_name(&slot->sender, sender);
  read_memory(&slot->when_signalled, target, true);
}

static __always_inline bool take_turn(__u64* paid_until, __u64 at_once, __u64 spacing, __u64 now) {
  if (*paid_until > now + at_once * spacing) return false;
  *paid_until = (*paid_until > now ? *paid_until : now) + spacing;
  return true;
}

// A storm of short lives takes nothing from a long one, a crash or an OOM kill of the same name.
static __always_inline bool is_one_of_few(const struct scratch* s, __u32 status, __u64 life, __u64 now) {
  const __u64* name = (const __u64*)s->key.comm;
  const __u64 way = (status & (WICK_OOM_KILLED | 0x7f)) << 1 | (life >= SECOND);
  const __u64 kind = wick_mix(wick_mix(name[0], name[1]), way) % EXIT_KINDS;
  return take_turn(&exits_paid_until[kind], EXITS_ALIKE, EXIT_ALIKE_SPACING, now) &&
         (SIGNAL_OF(status) || take_turn(&exits_paid_until[EXIT_KINDS], EXITS_IN_ALL, EXIT_SPACING, now));
}

static __always_inline __u32 status_of(struct task_struct* task) {
  const struct signal_struct* all = task->signal;
  const __u32 status = all->flags & SIGNAL_GROUP_EXIT ? all->group_exit_code : task->group_leader->exit_code;
  // The OOM killer also marks a process that is ending anyway.
  return (status & 0xffff) | (all->oom_mm && SIGNAL_OF(status) == SIGKILL ? WICK_OOM_KILLED : 0);
}

static __noinline void describe_exit(struct scratch* s, struct task_struct* task, struct process_slot* slot,
                                     __u64 now) {
  struct wick_process_facts* facts = facts_in(&s->count);
  const __u32 status = status_of(task);
  if (slot->signalled_pid == (__u32)task->tgid && slot->signal == SIGNAL_OF(status) &&
      slot->signalled_start == task->group_leader->start_time) {
    *facts = slot->when_signalled;
    if (facts->sender) s->key.other = slot->sender;
  } else {
    read_memory(facts, task, true);
  }
  // The kernel's own figure includes the parent's memory, which the process had from its fork to its exec.
  const struct thread* first = thread_of(task->group_leader);
  const __u64 peak = task->signal->maxrss;
  if (!facts->peak && (!first || peak > first->peak_before_exec)) facts->peak = peak * page_size;
  facts->status = status;
  describe_process(s, task, WICK_KIND_EXIT, now);
  s->count.amount = 1;
}

// For each thread that leaves. Two may both find that none is left.
static __always_inline void record_exit(struct task_struct* task) {
  if (!control.watches_processes || task->signal->live.counter != 0 || (task->flags & PF_KTHREAD)) return;
  if (is_own_helper(task)) return;
  const enum verdict verdict = judge(task);
  struct process_slot* slot = slot_of(task);
  struct wick_cpu* cpu = this_cpu();
  const __u64 started = task->group_leader->start_time;
  if (verdict == NOT_TARGET || !slot || !cpu || __sync_lock_test_and_set(&slot->ended, started) == started)
    return;
  const __u64 now = bpf_ktime_get_ns();
  struct scratch* s = begin_event_run(cpu, now);
  if (!s) {
    count_loss(WICK_LOST_EXITS, 1);
    return;
  }
  begin_count(s, task, verdict, now);
  describe_exit(s, task, slot, now);
  const struct wick_process_facts* facts = facts_in(&s->count);
  if (!is_one_of_few(s, facts->status, now - started, now) || !send_count(s)) {
    const struct wick_exits_key alike = {.parent = facts->parent, .status = facts->status};
    __builtin_memcpy(&s->key.other, &alike, sizeof(alike));
    __builtin_memset(s->key.thread, 0, sizeof(s->key.thread));
    s->key.kind = WICK_KIND_EXITS;
    s->key.pid = s->key.tid = 0;
    s->count = (struct wick_count){.amount = 1};
    add_count(s);
  }
  end_run(cpu, WICK_IN_EVENT, now);
}
