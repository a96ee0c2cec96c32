// One step of a stack walk. Plain C, compiled into BPF and user space alike, so that the kernel can begin a
// walk and the daemon can finish it.
#pragma once

#include "bpf/unwind/walk.h"

#ifdef WICK_ARM64
#include "bpf/unwind/step_arm64.h"
#else
#include "bpf/unwind/step_x86_64.h"
#endif

// Moves `walk` to the caller of its frame, whose rule is `rule`, or says why there is none.
static inline enum wick_end wick_step(struct wick_walk* walk, const struct wick_stack_memory* memory,
                                      const struct wick_rule* rule) {
  enum wick_end end = WICK_END_UNSUPPORTED_RULE;
  const __u8 kind = rule->kind;
  if (kind == WICK_RULE_CFA) {
    end = wick_step_cfa(walk, memory, rule);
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
