// Follows the traced processes, and holds a thread until the daemon has probed what it is about to run.
#pragma once

#include "bpf/trace/state.bpf.h"

#define CLONE_THREAD 0x10000
#define LONGEST_HOLD SECOND

// The daemon releases a thread by deleting its tid.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 256);
  __type(key, __u32);
  __type(value, __u64);  // The deadline.
} traced_holds SEC(".maps");

static __always_inline __u32 new_program(void) { return __sync_fetch_and_add(&trace.programs, 1) + 1; }

static __always_inline bool add_traced_process(__u32 pid) {
  const struct wick_traced_process process = {.program = new_program()};
  if (bpf_map_update_elem(&traced_processes, &pid, &process, BPF_ANY) == 0) return true;
  count_loss(WICK_LOST_TARGETS_FULL, 1);
  return false;
}

// Whether the daemon will see it stop.
static __always_inline bool is_ptrace_held(struct task_struct* task) {
  return task->ptrace && pid_of(task->parent) == trace.own_pid;
}

static long wait_for_release(__u64 round, const __u32* tid) {
  (void)round;
  const __u32 key = *tid;
  const __u64* deadline = bpf_map_lookup_elem(&traced_holds, &key);
  if (!deadline || bpf_ktime_get_ns() > *deadline) return LOOP_BREAK;
  // A program cannot sleep at will, but this lets other threads run, under any model of preemption.
  struct task_struct* task = bpf_get_current_task_btf();
  char byte = 0;
  bpf_copy_from_user_task(&byte, 1, (void*)BPF_CORE_READ(task, mm, start_stack), task, 0);
  return LOOP_CONTINUE;
}

// The thread gets no signal, and goes on by itself if the daemon is dead.
static __always_inline void hold_thread(struct task_struct* task, enum wick_happening why) {
  __u32 tid = tid_of(task);
  const __u64 deadline = bpf_ktime_get_ns() + LONGEST_HOLD;
  struct wick_trace_record record = {.what = why, .pid = pid_of(task), .tid = tid};
  if (bpf_map_update_elem(&traced_holds, &tid, &deadline, BPF_ANY) == 0 &&
      tell_daemon(&record, BPF_RB_FORCE_WAKEUP))
    bpf_loop(1 << 23, wait_for_release, &tid, 0);
  bpf_map_delete_elem(&traced_holds, &tid);
}

static __always_inline void follow_fork(struct task_struct* parent, struct task_struct* child) {
  if (child->pid != child->tgid || !traced_process(parent)) return;
  struct wick_trace_record record = {
      .what = WICK_FORKED, .pid = pid_of(child), .is_late = !is_ptrace_held(child)};
  // One that shares its parent's memory can only exec.
  if (add_traced_process(record.pid) && child->mm != parent->mm) tell_daemon(&record, BPF_RB_FORCE_WAKEUP);
}

static __always_inline void follow_exec(struct task_struct* task, bool was_main_thread) {
  struct wick_traced_process* process = traced_process(task);
  if (!process) return;
  struct wick_trace_record record = {.what = WICK_EXECUTED,
                                     .pid = pid_of(task),
                                     .program = process->program,
                                     .is_late = !is_ptrace_held(task)};
  record.tid = was_main_thread ? record.pid : 0;
  process->program = new_program();
  tell_daemon(&record, BPF_RB_FORCE_WAKEUP);
}

static __always_inline void follow_exit(struct task_struct* task) {
  const struct wick_traced_process* process = traced_process(task);
  if (!process) return;
  struct wick_trace_record record = {.what = WICK_EXITED, .pid = pid_of(task), .program = process->program};
  if (task->signal->live.counter == 0) {
    const __u32 pid = record.pid;
    if (bpf_map_delete_elem(&traced_processes, &pid) == 0) tell_daemon(&record, BPF_RB_FORCE_WAKEUP);
  } else if (task->pid == task->tgid && !(task->signal->flags & SIGNAL_GROUP_EXIT) &&
             !BPF_CORE_READ(task, signal, group_exec_task)) {
    record.what = WICK_MAIN_THREAD_ENDED;
    tell_daemon(&record, BPF_RB_FORCE_WAKEUP);
  }
}
