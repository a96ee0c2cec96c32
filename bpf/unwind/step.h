// One step of a stack walk. Plain C, compiled into BPF and user space alike, so that the kernel can begin a
// walk and the daemon can finish it.
#pragma once

#include "bpf/unwind/walk.h"

#ifdef WICK_ARM64
#include "bpf/unwind/step_arm64.h"
#else
#include "bpf/unwind/step_i386.h"
#include "bpf/unwind/step_x86_64.h"
#endif

// sp = goroutine->stack.hi - depth
static inline int wick_return_to_goroutine(struct wick_walk* walk, const struct wick_stack_memory* memory,
                                           const struct wick_rule* rule) {
  const __u64 slot = walk->registers[WICK_SP] + rule->cfa_addend;
  __u64 value = 0;
  if (!wick_read_stack(memory, slot, &value) || !wick_read_stack(memory, value + 8, &value)) return 0;
  const __u64 top = value;
  if (!wick_read_stack(memory, slot + WICK_GOROUTINE_DEPTH, &value)) return 0;
  walk->registers[WICK_SP] = top - value;
  walk->by_frame_pointer = 0;
  return 1;
}

// Moves `walk` to the caller of its frame, whose rule is `rule`, or says why there is none.
static inline enum wick_end wick_step(struct wick_walk* walk, const struct wick_stack_memory* memory,
                                      const struct wick_rule* rule) {
#if WICK_WALKS_32_BIT
  if (walk->is_32_bit) return wick_step_i386(walk, memory, rule);
#endif
  enum wick_end end = WICK_END_UNSUPPORTED_RULE;
  const __u8 kind = rule->kind;
  if (kind == WICK_RULE_CFA) {
    const __u16 flags = rule->flags;
    if ((flags & WICK_SP_OF_GOROUTINE) && !wick_return_to_goroutine(walk, memory, rule))
      return WICK_END_UNREADABLE_STACK;
    end = wick_step_cfa(walk, memory, rule);
    walk->pc += (flags & WICK_RA_INTERRUPTED) / WICK_RA_INTERRUPTED;  // Spares the verifier a branch.
  } else if (kind == WICK_RULE_ROOT) {
    end = WICK_END_ROOT;
  } else if (kind == WICK_RULE_NONE) {
    end = wick_step_frame_pointer(walk, memory);
  } else if (kind == WICK_RULE_SIGNAL) {
    end = wick_step_signal(walk, memory);
  }
  walk->by_frame_pointer = kind == WICK_RULE_NONE;
  return end;
}
