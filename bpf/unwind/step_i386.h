// The steps that a rule describes, in a 32-bit process on x86-64. Its registers are the lower halves of the
// walk's, and so are its words of those that are read.
#pragma once

#include "bpf/unwind/step_x86_64.h"

// The rule's cfa_offset leads from sp to the sp in the kernel's sigcontext, which holds di, si, bp, sp, bx,
// dx, cx, ax, two more words and ip, in that order.
static inline enum wick_end wick_step_signal_i386(struct wick_walk* walk,
                                                  const struct wick_stack_memory* memory,
                                                  const struct wick_rule* rule) {
  const __u64 word = 4;
  const __u64 context = walk->registers[WICK_SP] + rule->cfa_offset - 3 * word;
  __u64 value = 0;
  if (!wick_read_stack(memory, context + 3 * word, &value)) return WICK_END_UNREADABLE_STACK;
  const __u32 sp = value;
  if (!wick_read_stack(memory, context + 10 * word, &value)) return WICK_END_UNREADABLE_STACK;
  walk->pc = (__u32)value;  // The interrupted instruction itself, not a return address.
  walk->registers[WICK_DI] = context;
  walk->registers[WICK_SI] = context + word;
  walk->registers[WICK_BP] = context + 2 * word;
  walk->registers[WICK_SP] = sp;
  walk->registers[WICK_BX] = context + 4 * word;
  walk->registers[WICK_DX] = context + 5 * word;
  walk->registers[WICK_CX] = context + 6 * word;
  walk->registers[WICK_AX] = context + 7 * word;
  walk->known = WICK_BIT(WICK_R8) - 1;
  walk->saved = walk->known & ~WICK_BIT(WICK_SP);
  return WICK_END_NOT_YET;
}

static inline enum wick_end wick_step_cfa_i386(struct wick_walk* walk, const struct wick_stack_memory* memory,
                                               const struct wick_rule* rule) {
  const __u16 flags = rule->flags;
  __u64 value = 0;
  if (!wick_read_register(walk, memory, rule->cfa_register, &value)) return WICK_END_UNSUPPORTED_RULE;
  __u32 cfa = value + rule->cfa_offset;
  if (flags & WICK_CFA_DEREF) {
    if (!wick_read_stack(memory, cfa, &value)) return WICK_END_UNREADABLE_STACK;
    cfa = value + rule->cfa_addend;
  }

  if (flags & WICK_RA_IN_REGISTER) {
    if (!wick_read_register(walk, memory, rule->ra_register, &value)) return WICK_END_UNSUPPORTED_RULE;
  } else if (!wick_read_stack(memory, cfa - 4, &value)) {
    return WICK_END_UNREADABLE_STACK;
  }
  const __u32 return_address = value;
  if (return_address == 0) return WICK_END_ROOT;

  if ((flags & (WICK_BP_FROM_BP | WICK_BX_FROM_BP)) && !wick_read_register(walk, memory, WICK_BP, &value))
    return WICK_END_UNSUPPORTED_RULE;
  wick_note_bp_and_bx(walk, rule, cfa, (__u32)value);
  walk->registers[WICK_SP] = cfa;
  wick_return_to(walk, return_address);
  return WICK_END_NOT_YET;
}

// Nothing could tell a frame pointer from other contents of bp here, so code without a rule ends the walk.
static inline enum wick_end wick_step_i386(struct wick_walk* walk, const struct wick_stack_memory* memory,
                                           const struct wick_rule* rule) {
  const __u8 kind = rule->kind;
  if (kind == WICK_RULE_CFA) return wick_step_cfa_i386(walk, memory, rule);
  if (kind == WICK_RULE_SIGNAL) return wick_step_signal_i386(walk, memory, rule);
  if (kind == WICK_RULE_ROOT) return WICK_END_ROOT;
  return kind == WICK_RULE_NONE ? WICK_END_32_BIT : WICK_END_UNSUPPORTED_RULE;
}
