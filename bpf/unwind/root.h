// Whether a walk that seems to have reached its root really has. Plain C, compiled into BPF and user space
// alike.
//
// A rule that does not fit its code often reads a return address of 0, which is also how a coroutine's stack
// ends. Only on the stack that a thread was born with is it known where the root must be.
#pragma once

#include "bpf/unwind/walk.h"

// More than start-up code puts below the arguments, and less than it takes to get to `main`.
#define WICK_START_UP_BYTES 192

// All 0 if the walk is on another stack, or the top is not known.
struct wick_own_stack {
  __u64 bottom;
  __u64 top;
  __u64 is_main;  // Else thread-local data of unknown size lies between the root and the top.
};

// Whether `rule`, which has ended a walk, is to be believed on any stack.
static inline int wick_is_sure_root(const struct wick_rule* rule) {
  return rule->kind == WICK_RULE_ROOT ? !(rule->flags & WICK_ROOT_BY_CLAIM)
                                      : rule->flags & WICK_ROOT_IF_AX_ZERO;
}

// glibc's threads begin in `clone`, whose table says so.
static inline int wick_is_false_root(const struct wick_walk* walk, const struct wick_rule* rule,
                                     const struct wick_own_stack* stack) {
  const __u64 sp = walk->registers[WICK_SP];
  if (wick_is_sure_root(rule) || sp < stack->bottom || sp >= stack->top) return 0;
  return stack->is_main ? stack->top - sp > WICK_START_UP_BYTES : rule->kind != WICK_RULE_ROOT;
}
