// What a trace knows about its processes and their threads, and how it makes a count.
//
// A trace loads the object a second time, with only the programs named trace_* and with the maps named
// traced_*. It shares the other maps with the first, except for `scratches` and `named_pids`.
#pragma once

#include "bpf/counts.bpf.h"
#include "bpf/threads.bpf.h"
#include "bpf/trace/shared.h"
#include "bpf/user_stack.bpf.h"

// A longer run was preempted.
#define LONGEST_TRACE_RUN 200000

struct wick_trace trace;

// By the pid in the daemon's namespace.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 4096);
  __type(key, __u32);
  __type(value, struct wick_traced_process);
} traced_processes SEC(".maps");

// A call that has been entered.
struct call {
  __u64 sp;  // 0 for none.
  __u64 return_address;
  __u64 began;
  __u64 size;
  __u64 other_size;
  __u64 old;
  __u64 result;
  __u32 cookie;
};

struct traced_thread {
  __u32 program;
  __u64 arguments[WICK_MAX_ARGUMENTS + 1];
  struct call heap;
  struct call mpi;
  struct picker picker;
  struct wick_block moved;  // What realloc has taken out of the table.
  __u64 futex;
  __u64 futex_began;
  __u16 futex_flags;
  struct wick_count due;  // For count_due().
  struct wick_trace_record record;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct traced_thread);
} traced_threads SEC(".maps");

static __always_inline struct wick_traced_process* traced_process(struct task_struct* task) {
  const __u32 pid = pid_of(task);
  return bpf_map_lookup_elem(&traced_processes, &pid);
}

static __always_inline struct traced_thread* traced_thread(struct task_struct* task,
                                                           const struct wick_traced_process* process) {
  struct traced_thread* thread =
      bpf_task_storage_get(&traced_threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!thread) {
    count_loss(WICK_LOST_TRACED_CALLS, 1);
  } else if (thread->program != process->program) {
    thread->program = process->program;
    thread->heap.sp = thread->mpi.sp = thread->futex_began = 0;
  }
  return thread;
}

static __always_inline struct wick_trace_tally* this_tally(void) {
  return &trace.tallies[bpf_get_smp_processor_id() % WICK_TRACE_TALLIES];
}

static __always_inline const struct wick_function* function_of(__u32 cookie) {
  return &trace.functions[cookie % WICK_MAX_FUNCTIONS];
}

// 0 for argument 0.
static __always_inline __u64 argument(const struct traced_thread* thread, __u8 number) {
  return thread->arguments[below(number, WICK_MAX_ARGUMENTS + 1)];
}

// A probe's program can be preempted, so it cannot use its CPU's scratch space. It takes one from a pool by
// making the number of its runs odd. Returns 1 more than its number, or 0.
__noinline __u32 claim_scratch(void) {
  const __u32 first = bpf_get_smp_processor_id();
  for (__u32 i = 0; i < WICK_POOLED_SCRATCHES; i++) {
    const __u32 number = (first + i) % WICK_POOLED_SCRATCHES;
    __u64* runs = &pooled_runs[number].count;
    const __u64 seen = *runs;
    if (seen % 2 == 0 && __sync_val_compare_and_swap(runs, seen, seen + 1) == seen) return number + 1;
  }
  return 0;
}

static __always_inline struct scratch* begin_trace_run(struct task_struct* task, __u64 now) {
  const __u32 number = claim_scratch() - 1;
  struct scratch* s = bpf_map_lookup_elem(&scratches, &number);
  if (!s) {
    count_loss(WICK_LOST_TRACED_CALLS, 1);
    return NULL;
  }
  s->active = control.active;
  s->context = number;
  s->copy_serial = now;  // Apart from that of any other scratch space, in any trace.
  begin_count(s, task, TARGET, now);
  return s;
}

static __always_inline void end_trace_run(struct scratch* s, __u64 began) {
  __u64 before = __sync_fetch_and_add(&pooled_runs[s->context % WICK_POOLED_SCRATCHES].count, 1);
  barrier_var(before);
  const __u64 spent = bpf_ktime_get_ns() - began;
  __sync_fetch_and_add(&this_tally()->nanoseconds, spent < LONGEST_TRACE_RUN ? spent : LONGEST_TRACE_RUN);
}

// Adds thread->due under the running thread's stack. Returns that stack.
static __always_inline __u64 count_due(struct scratch* s, struct task_struct* task,
                                       struct traced_thread* thread) {
  bpf_probe_read_kernel(&s->saved, sizeof(s->saved), (void*)bpf_task_pt_regs(task));
  walk_user_stack(s);
  s->count = thread->due;
  add_count(s);
  return s->key.user_stack;
}

static __always_inline void set_due(struct traced_thread* thread, __u64 amount, __u64 how_many) {
  thread->due.amount = amount;
  thread->due.counters[WICK_HOW_MANY] = how_many;
  thread->due.counters[WICK_MPI_BYTES] = 0;
}

static __always_inline bool tell_daemon(struct wick_trace_record* record, __u64 flags) {
  record->type = WICK_RECORD_TRACE;
  if (bpf_ringbuf_output(&ring, record, sizeof(*record), flags) == 0) return true;
  count_loss(WICK_LOST_TRACED_CALLS, 1);
  return false;
}
