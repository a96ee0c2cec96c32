// The futex call that a thread is in, as its saved registers show it.
#pragma once

#include "bpf/files.bpf.h"

#define FUTEX_WAIT 0
#define FUTEX_WAKE 1
#define FUTEX_LOCK_PI 6
#define FUTEX_UNLOCK_PI 7
#define FUTEX_WAIT_BITSET 9
#define FUTEX_WAKE_BITSET 10
#define FUTEX_WAIT_REQUEUE_PI 11
#define FUTEX_LOCK_PI2 13
#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_PRIVATE_FLAG 0x80
#define FUTEX_WAITERS 0x80000000

#ifdef WICK_ARM64
#define IS_IN_FUTEX(registers) ((registers)->syscallno == 98)
#define IS_IN_RESTART(registers) ((registers)->syscallno == 128)
#define FUTEX_ARGUMENTS(registers) (registers)->orig_x0, (registers)->regs[1], (registers)->regs[2]
#else
#define IS_IN_FUTEX(registers) ((registers)->orig_ax == 202)
#define IS_IN_RESTART(registers) ((registers)->orig_ax == 219)
#define FUTEX_ARGUMENTS(registers) (registers)->di, (registers)->si, (registers)->dx
#endif

struct futex_call {
  __u64 address;  // 0 if the thread is in none.
  __u32 operation;
  __u32 value;
};

static __always_inline struct futex_call futex_call_of(struct task_struct* task) {
  const struct pt_regs* registers = (struct pt_regs*)bpf_task_pt_regs(task);
  if (!IS_IN_FUTEX(registers)) return (struct futex_call){};
  return (struct futex_call){FUTEX_ARGUMENTS(registers)};
}

// glibc waits for a plain mutex with the value 2. A robust one, or one that inherits priority, has its owner.
static __always_inline __u64 awaited_mutex(struct task_struct* task) {
  const struct futex_call call = futex_call_of(task);
  const __u32 command = call.operation & FUTEX_COMMAND_MASK;
  const bool is_plain_wait = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
  const bool is_like_one = is_plain_wait ? call.value == 2 || (call.value & FUTEX_WAITERS)
                                         : command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
  return is_like_one ? call.address : 0;
}

static __always_inline bool wakes_one(struct futex_call call) {
  const __u32 command = call.operation & FUTEX_COMMAND_MASK;
  return command == FUTEX_UNLOCK_PI ||
         ((command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) && call.value == 1);
}

// Each process can have a shared futex at another address, so its id is made of its file and its offset.
// Anonymous shared memory has a file too. For the wake-up hook.
__noinline __u64 shared_futex_id(__u64 mm, __u64 address) {
  const __u32 context = WICK_IN_WAKEUP;
  struct scratch* s = bpf_map_lookup_elem(&scratches, &context);
  if (!s) return 0;
  s->mm = mm;
  struct vm_area_struct* vma = find_vma_range(s, address) ? (struct vm_area_struct*)s->range.vma : NULL;
  if (!(BPF_CORE_READ(vma, vm_flags) & VM_SHARED)) return wick_mix(mm, address);
  return wick_mix((__u64)BPF_CORE_READ(vma, vm_file, f_inode),
                  BPF_CORE_READ(vma, vm_pgoff) * page_size + (address - BPF_CORE_READ(vma, vm_start)));
}

// The id of the futex on which the running thread is waking `woken` and nobody else, or 0. The wake-up could
// also come from an interrupt on top of that call, so the two must agree on the futex's place in its page.
static __always_inline __u64 futex_handed_to(struct task_struct* woken, struct task_struct* waker) {
  const struct futex_call call = futex_call_of(waker);
  if (!wakes_one(call)) return 0;
  const __u64 awaited = futex_call_of(woken).address;
  if (!awaited || (awaited ^ call.address) % WICK_PAGE_SIZE != 0) return 0;
  const __u64 mm = (__u64)BPF_CORE_READ(waker, mm);
  return call.operation & FUTEX_PRIVATE_FLAG ? wick_mix(mm, call.address) : shared_futex_id(mm, call.address);
}
