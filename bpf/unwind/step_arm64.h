// The steps that a rule describes, on arm64.
//
// A frame record, the saved x29 and x30, may lie anywhere in its frame. So after a step by the frame pointer,
// sp is only a lower bound. It is exact for the frames of LLVM and most JITs.
#pragma once

#include "bpf/unwind/walk.h"

#define WICK_GOROUTINE_DEPTH 8  // See WICK_SP_OF_GOROUTINE.

// Whether the step by `rule` will leave out a frame: the one that a handler without a table has interrupted.
static inline int wick_step_leaves_gap(const struct wick_walk* walk, const struct wick_rule* rule) {
  return rule->kind == WICK_RULE_SIGNAL && walk->by_frame_pointer;
}

// sp points at a siginfo and a ucontext, which holds x0 to x30, sp and pc in that order.
static inline enum wick_end wick_step_signal(struct wick_walk* walk, const struct wick_stack_memory* memory) {
  // The kernel has also left a frame record, which leads to the caller of the interrupted function.
  if (walk->by_frame_pointer) return wick_step_frame_pointer(walk, memory);
  const __u64 word = 8;
  const __u64 context = walk->registers[WICK_SP] + 128 + 184;
  __u64 sp = 0;
  __u64 pc = 0;
  if (!wick_read_stack(memory, context + WICK_SP * word, &sp) ||
      !wick_read_stack(memory, context + WICK_REGISTERS * word, &pc)) {
    return WICK_END_UNREADABLE_STACK;
  }
  for (__u32 i = 0; i < WICK_SP; i++) walk->registers[i] = context + i * word;
  walk->registers[WICK_SP] = sp;
  walk->known = WICK_ALL_REGISTERS;
  walk->saved = WICK_ALL_REGISTERS & ~WICK_BIT(WICK_SP);
  walk->pc = pc;  // The interrupted instruction itself, not a return address.
  return WICK_END_NOT_YET;
}

// A function that has saved a frame record points x29 at it, which gives the true sp.
static inline void wick_recover_sp(struct wick_walk* walk, const struct wick_stack_memory* memory,
                                   const struct wick_rule* rule) {
  const __u16 flags = rule->flags;
  __u64 record = 0;
  if (rule->cfa_register != WICK_SP || !(flags & WICK_BP_SAVED) || rule->ra_offset != rule->bp_offset + 8 ||
      !wick_read_register(walk, memory, WICK_BP, &record)) {
    return;
  }
  const __u64 sp = record - rule->bp_offset - (flags & WICK_SAVES_FROM_REGISTER ? 0 : rule->cfa_offset);
  if (sp - walk->registers[WICK_SP] <= WICK_LARGEST_FRAME) walk->registers[WICK_SP] = sp;
}

static inline enum wick_end wick_step_cfa(struct wick_walk* walk, const struct wick_stack_memory* memory,
                                          const struct wick_rule* rule) {
  const __u16 flags = rule->flags;
  __u64 value = 0;
  if ((flags & WICK_ROOT_IF_AX_ZERO) && wick_read_register(walk, memory, WICK_AX, &value) && value == 0) {
    return WICK_END_ROOT;
  }

  if (walk->by_frame_pointer) wick_recover_sp(walk, memory, rule);
  if (!wick_read_register(walk, memory, rule->cfa_register, &value)) return WICK_END_UNSUPPORTED_RULE;
  const __u64 cfa = value + rule->cfa_offset;
  const __u64 saves = flags & WICK_SAVES_FROM_REGISTER ? value : cfa;

  if (flags & WICK_RA_IN_REGISTER) {
    if (!wick_read_register(walk, memory, rule->ra_register, &value)) return WICK_END_UNSUPPORTED_RULE;
  } else if (!wick_read_stack(memory, saves + rule->ra_offset, &value)) {
    return WICK_END_UNREADABLE_STACK;
  }
  // How start-up code and coroutine libraries mark the end of a stack. With a doubtful sp it proves nothing.
  if ((value & walk->address_mask) == 0) return walk->by_frame_pointer ? WICK_END_NO_MAPPING : WICK_END_ROOT;

  walk->known &= WICK_BIT(WICK_SP) | (flags & WICK_BP_LOST ? 0 : WICK_BIT(WICK_BP));
  if (flags & WICK_BP_SAVED) wick_note_saved(walk, WICK_BP, saves + rule->bp_offset);
  walk->registers[WICK_SP] = cfa;
  if (flags & WICK_RA_INTERRUPTED) {
    wick_note_saved(walk, WICK_ARM64_LR, cfa);
    walk->registers[WICK_SP] = cfa + 16;
  }
  wick_return_to(walk, value);
  return WICK_END_NOT_YET;
}
