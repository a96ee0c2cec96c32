// Waits for locks, timed by their futex calls. A lock that is free makes none, and so costs nothing.
#pragma once

#include "bpf/futexes.bpf.h"
#include "bpf/trace/state.bpf.h"

#define EAGAIN 11

static __always_inline void begin_futex_wait(struct task_struct* task, __u64 address, __u32 operation,
                                             __u32 value) {
  const __u32 command = operation & FUTEX_COMMAND_MASK;
  const bool takes_lock = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
  if (!takes_lock && command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET &&
      command != FUTEX_WAIT_REQUEUE_PI)
    return;
  const struct wick_traced_process* process = traced_process(task);
  struct traced_thread* thread = process ? traced_thread(task, process) : NULL;
  if (!thread) return;
  const __u32 contended = 2;
  const bool is_like_mutex =
      takes_lock || (command == FUTEX_WAIT && (value == contended || (value & FUTEX_WAITERS)));
  thread->futex = address;
  thread->futex_flags = is_like_mutex ? WICK_LIKE_A_MUTEX : 0;
  thread->futex_began = bpf_ktime_get_ns();
}

// A wait with a time limit goes on in restart_syscall after a stop, with its arguments still in place.
static __always_inline void restart_futex_wait(struct task_struct* task, __u64 address, __u32 operation,
                                               __u32 value) {
  const struct traced_thread* thread = bpf_task_storage_get(&traced_threads, task, NULL, 0);
  if (thread && thread->futex == address) begin_futex_wait(task, address, operation, value);
}

// Returns whether thread->due is to be counted.
static __always_inline bool time_futex_wait(struct traced_thread* thread, __u64 now) {
  const __u64 length = now - thread->futex_began;
  set_due(thread, length, 1);
  if (length >= trace.lock_threshold) return true;
  __sync_fetch_and_add(&this_tally()->short_waits, 1);
  __sync_fetch_and_add(&this_tally()->short_nanoseconds, length);
  return false;
}

// A global lock is in a file's mapping, or in the anonymous one right after it.
__noinline int describe_futex(struct scratch* s, __u64 address, __u16 flags) {
  if (!s) return 0;
  struct wick_futex futex = {.address = address};
  struct vm_area_struct* vma = find_vma_range(s, address) ? (struct vm_area_struct*)s->range.vma : NULL;
  if (vma && !BPF_CORE_READ(vma, vm_file))
    vma = find_vma_range(s, s->range.first - 1) ? (struct vm_area_struct*)s->range.vma : NULL;
  const __u64 file = (__u64)BPF_CORE_READ(vma, vm_file);
  const __u64 start = BPF_CORE_READ(vma, vm_start);
  const __u64 offset = BPF_CORE_READ(vma, vm_pgoff) * page_size + (address - start);
  if (file && !(BPF_CORE_READ(vma, vm_flags) & VM_SHARED) && offset >> 32 == 0) {
    identify_file(s, file, start, BPF_CORE_READ(vma, vm_end));
    futex.file = s->mapping.file.id;
    futex.offset = offset;
  }
  s->key.kind = WICK_KIND_LOCK;
  s->key.flags = flags;
  __builtin_memcpy(&s->key.other, &futex, sizeof(futex));
  return 0;
}
