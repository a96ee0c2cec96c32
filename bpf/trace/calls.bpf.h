// Pairs the entry of a function with its return instruction, by the stack pointer. Nothing is written to the
// program's stack, so exceptions and longjmp work as they would without probes.
#pragma once

#include "bpf/trace/state.bpf.h"

// No allocator or MPI library calls itself from deeper than this.
#define DEEPEST_NESTING 65536

#ifdef WICK_ARM64

#define REGISTER_ARGUMENTS 8
#define FIRST_STACK_ARGUMENT 0

static __always_inline __u64 stack_pointer(const struct saved_registers* r) { return r->x[WICK_SP]; }
static __always_inline __u64 returned_value(const struct saved_registers* r) { return r->x[0]; }
static __always_inline __u64 return_address_at(__u64 sp) {
  (void)sp;
  return 0;  // It has no fixed place on the stack.
}

static __always_inline void read_register_arguments(__u64* to, const struct saved_registers* r) {
#pragma unroll
  for (int i = 0; i < REGISTER_ARGUMENTS; i++) to[i] = r->x[i];
}

#else

#define REGISTER_ARGUMENTS 6
#define FIRST_STACK_ARGUMENT 8

static __always_inline __u64 stack_pointer(const struct saved_registers* r) { return r->sp; }
static __always_inline __u64 returned_value(const struct saved_registers* r) { return r->ax; }
static __always_inline __u64 return_address_at(__u64 sp) {
  __u64 address = 0;
  bpf_probe_read_user(&address, sizeof(address), (void*)sp);
  return address;
}

static __always_inline void read_register_arguments(__u64* to, const struct saved_registers* r) {
  to[0] = r->di;
  to[1] = r->si;
  to[2] = r->dx;
  to[3] = r->cx;
  to[4] = r->r8;
  to[5] = r->r9;
}

#endif

static __always_inline void read_stack_arguments(struct traced_thread* thread, __u64 sp) {
  bpf_probe_read_user(&thread->arguments[1 + REGISTER_ARGUMENTS],
                      (WICK_MAX_ARGUMENTS - REGISTER_ARGUMENTS) * sizeof(__u64),
                      (void*)(sp + FIRST_STACK_ARGUMENT));
}

// For one that has ended past all probes, as by a jump through a pointer.
static __always_inline void drop_call(struct call* call) {
  if (call->sp && !function_of(call->cookie)->throws) count_loss(WICK_LOST_TRACED_CALLS, 1);
  call->sp = 0;
}

// False for a call from within `call`, which the outer one accounts for. A tail call takes its place, and so
// does any call after an exception has left it.
static __always_inline bool enter_call(struct call* call, __u64 sp, __u32 cookie) {
  if (sp < call->sp && call->sp - sp < DEEPEST_NESTING && return_address_at(call->sp) == call->return_address)
    return false;
  const __u64 return_address = return_address_at(sp);
  if (sp != call->sp || return_address != call->return_address || cookie == call->cookie) drop_call(call);
  *call = (struct call){.sp = sp, .return_address = return_address, .cookie = cookie};
  return true;
}

// Whether a return instruction with this stack pointer ends `call`.
static __always_inline bool leave_call(struct call* call, __u64 sp) {
  if (sp > call->sp) drop_call(call);
  if (sp != call->sp) return false;
  call->sp = 0;
  return true;
}
