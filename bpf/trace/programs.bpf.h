// The places where the kernel calls in during a trace.
#pragma once

#include "bpf/open_waits.bpf.h"
#include "bpf/trace/heap.bpf.h"
#include "bpf/trace/locks.bpf.h"
#include "bpf/trace/mpi.bpf.h"
#include "bpf/trace/processes.bpf.h"

static __always_inline const struct wick_traced_process* probed_process(struct task_struct* task,
                                                                        __u64 cookie) {
  const struct wick_traced_process* process = trace.flags ? traced_process(task) : NULL;
  return process && process->attachment == cookie >> 32 ? process : NULL;
}

SEC("uprobe")
int trace_probe(struct saved_registers* registers) {
  struct task_struct* task = bpf_get_current_task_btf();
  const __u64 cookie = bpf_get_attach_cookie(registers);
  const struct wick_traced_process* process = probed_process(task, cookie);
  struct traced_thread* thread = process ? traced_thread(task, process) : NULL;
  if (!thread) return 0;
  __sync_fetch_and_add(&this_tally()->hits[cookie / WICK_PROBE_IS_STEPPED & 1], 1);
  const __u64 sp = stack_pointer(registers);
  const enum wick_role role = function_of(cookie)->role;
  read_register_arguments(&thread->arguments[1], registers);
  __u64 returned = returned_value(registers);
  barrier_var(returned);  // The verifier lets no one instruction load from both the context and a map.
  if (role != WICK_RETURNS) {
    if (role < WICK_COMMUNICATES) enter_heap_call(thread, sp, cookie);
    if (role >= WICK_COMMUNICATES) enter_mpi_call(thread, sp, cookie);
    return 0;
  }
  const __u64 value = cookie & WICK_PROBE_RETURNS_ARGUMENT ? argument(thread, 1) : returned;
  const bool is_heap = leave_call(&thread->heap, sp);
  if (is_heap ? !leave_heap_call(thread, value)
              : !leave_call(&thread->mpi, sp) || !leave_mpi_call(thread, value))
    return 0;

  const __u64 now = bpf_ktime_get_ns();
  struct scratch* s = begin_trace_run(task, now);
  if (!s) return 0;
  s->key.kind = WICK_KIND_HEAP;
  s->key.other.text[0] = (char)function_of(thread->heap.cookie)->role;
  if (!is_heap) describe_mpi_call(s, thread);
  const __u64 stack = count_due(s, task, thread);
  if (is_heap) keep_allocation(thread, stack, s->key.tid);
  end_trace_run(s, now);
  return 0;
}

SEC("uprobe.s")
int trace_hold(struct saved_registers* registers) {
  struct task_struct* task = bpf_get_current_task_btf();
  const __u64 cookie = bpf_get_attach_cookie(registers);
  if (!probed_process(task, cookie)) return 0;
  const enum wick_role role = function_of(cookie)->role;
  __u64 arguments[REGISTER_ARGUMENTS];
  read_register_arguments(arguments, registers);
  if (role == WICK_CLONES && (arguments[2] & CLONE_THREAD)) return 0;
  // Only one can trace a thread: the daemon, or a debugger.
  if (role == WICK_LOADS || !task->ptrace)
    hold_thread(task, role == WICK_LOADS ? WICK_HELD_LOADING : WICK_HELD_SPAWNING);
  return 0;
}

SEC("tp_btf/sys_enter")
int trace_system_call(const __u64* arguments) {
  const struct pt_regs* registers = (struct pt_regs*)arguments[0];
  if (IS_IN_FUTEX(registers) && trace.flags)
    begin_futex_wait(bpf_get_current_task_btf(), FUTEX_ARGUMENTS(registers));
  if (IS_IN_RESTART(registers) && trace.flags)
    restart_futex_wait(bpf_get_current_task_btf(), FUTEX_ARGUMENTS(registers));
  return 0;
}

SEC("tp_btf/sys_exit")
int trace_system_return(const __u64* arguments) {
  const struct pt_regs* registers = (struct pt_regs*)arguments[0];
  if (!(IS_IN_FUTEX(registers) || IS_IN_RESTART(registers)) || !trace.flags) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct traced_thread* thread = bpf_task_storage_get(&traced_threads, task, NULL, 0);
  if (!thread || !thread->futex_began) return 0;
  const __u64 now = bpf_ktime_get_ns();
  const bool is_due = (__s64)arguments[1] != -EAGAIN && time_futex_wait(thread, now);  // Else it never slept.
  thread->futex_began = 0;
  struct scratch* s = is_due ? begin_trace_run(task, now) : NULL;
  if (!s) return 0;
  describe_futex(s, thread->futex, thread->futex_flags);
  count_due(s, task, thread);
  end_trace_run(s, now);
  return 0;
}

SEC("tp_btf/sched_process_fork")
int trace_fork(const __u64* arguments) {
  follow_fork((struct task_struct*)arguments[0], (struct task_struct*)arguments[1]);
  return 0;
}

SEC("tp_btf/sched_process_exec")
int trace_exec(const __u64* arguments) {
  struct task_struct* task = (struct task_struct*)arguments[0];
  follow_exec(task, (int)arguments[1] == task->tgid);
  return 0;
}

SEC("tp_btf/sched_process_exit")
int trace_exit(const __u64* arguments) {
  follow_exit((struct task_struct*)arguments[0]);
  return 0;
}

// Writes the pid of each process that is new to the trace. The daemon's own pid is named too, which keeps it
// and its helpers out even if they descend from a traced shell.
SEC("iter/task")
int trace_adopt(struct bpf_iter__task* iteration) {
  struct task_struct* task = iteration->task;
  if (!task || !task->mm) return 0;
  const __u32 pid = pid_of(task);
  if (!traced_process(task)) {
    const __u32 named = named_ancestor((__u64)BPF_CORE_READ(task, group_leader));
    if (!named || named == trace.own_pid || bpf_seq_write(iteration->meta->seq, &pid, sizeof(pid))) return 0;
    add_traced_process(pid);
  }
  const struct pt_regs* registers = (struct pt_regs*)bpf_task_pt_regs(task);
  if ((trace.flags & WICK_TRACE_LOCKS) && task->__state != TASK_RUNNING && IS_IN_FUTEX(registers))
    begin_futex_wait(task, FUTEX_ARGUMENTS(registers));
  return 0;
}

// For one thread. It announces the files of its code.
SEC("iter/task")
int trace_list_code(struct bpf_iter__task* iteration) {
  struct task_struct* task = iteration->task;
  const __u64 now = bpf_ktime_get_ns();
  struct scratch* s = task && task->mm ? begin_trace_run(task, now) : NULL;
  if (!s) return 0;
  write_process(iteration->meta->seq, s);
  end_trace_run(s, bpf_ktime_get_ns());  // Its time is the daemon's own.
  return 0;
}

static __always_inline void write_count(struct seq_file* output, struct scratch* s,
                                        struct traced_thread* thread) {
  s->count = thread->due;
  if (bpf_seq_write(output, &s->key, sizeof(s->key)) == 0) bpf_seq_write(output, &s->count, sizeof(s->count));
}

// Writes a key and a count, without stacks, for each wait and call that the end of the trace cuts short.
SEC("iter/task")
int trace_open_calls(struct bpf_iter__task* iteration) {
  struct task_struct* task = iteration->task;
  struct traced_thread* thread =
      task && task->mm ? bpf_task_storage_get(&traced_threads, task, NULL, 0) : NULL;
  const __u64 now = bpf_ktime_get_ns();
  struct scratch* s = thread ? begin_trace_run(task, now) : NULL;
  if (!s) return 0;
  if (thread->mpi.sp && thread->mpi.began) {
    set_due(thread, now - thread->mpi.began, 1);
    describe_mpi_call(s, thread);
    write_count(iteration->meta->seq, s, thread);
  }
  if (thread->futex_began && time_futex_wait(thread, now)) {
    describe_futex(s, thread->futex, thread->futex_flags);
    write_count(iteration->meta->seq, s, thread);
  }
  end_trace_run(s, bpf_ktime_get_ns());
  return 0;
}
