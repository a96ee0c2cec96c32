// The steps that a rule describes, on x86-64.
#pragma once

#include "bpf/unwind/walk.h"

#define WICK_GOROUTINE_DEPTH (-8)  // See WICK_SP_OF_GOROUTINE.

// Whether the step by `rule` will leave out a frame. Here none does.
static inline int wick_step_leaves_gap(const struct wick_walk* walk, const struct wick_rule* rule) {
  (void)walk;
  (void)rule;
  return 0;
}

// The kernel's ucontext holds r8 to r15, di, si, bp, bx, dx, ax, cx, sp and ip, in that order.
static inline enum wick_end wick_step_signal(struct wick_walk* walk, const struct wick_stack_memory* memory) {
  const __u64 word = 8;
  const __u64 context = walk->registers[WICK_SP] + 5 * word;
  __u64 sp = 0;
  __u64 ip = 0;
  if (!wick_read_stack(memory, context + 15 * word, &sp) ||
      !wick_read_stack(memory, context + 16 * word, &ip)) {
    return WICK_END_UNREADABLE_STACK;
  }
  for (__u32 i = 0; i < 8; i++) walk->registers[WICK_R8 + i] = context + i * word;
  walk->registers[WICK_DI] = context + 8 * word;
  walk->registers[WICK_SI] = context + 9 * word;
  walk->registers[WICK_BP] = context + 10 * word;
  walk->registers[WICK_BX] = context + 11 * word;
  walk->registers[WICK_DX] = context + 12 * word;
  walk->registers[WICK_AX] = context + 13 * word;
  walk->registers[WICK_CX] = context + 14 * word;
  walk->registers[WICK_SP] = sp;
  walk->known = WICK_ALL_REGISTERS;
  walk->saved = WICK_ALL_REGISTERS & ~WICK_BIT(WICK_SP);
  walk->pc = ip;  // The interrupted instruction itself, not a return address.
  return WICK_END_NOT_YET;
}

// Notes where the caller's bp and bx are, and forgets all other registers but sp.
static inline void wick_note_bp_and_bx(struct wick_walk* walk, const struct wick_rule* rule, __u64 cfa,
                                       __u64 bp) {
  const __u16 flags = rule->flags;
  walk->known &= WICK_BIT(WICK_SP) | (flags & WICK_BP_LOST ? 0 : WICK_BIT(WICK_BP)) |
                 (flags & WICK_BX_LOST ? 0 : WICK_BIT(WICK_BX));
  if (flags & WICK_BP_FROM_BP) {
    wick_note_saved(walk, WICK_BP, bp + rule->bp_offset);
  } else if (rule->bp_offset != 0) {
    wick_note_saved(walk, WICK_BP, cfa + rule->bp_offset);
  }
  if (flags & WICK_BX_FROM_BP) {
    wick_note_saved(walk, WICK_BX, bp + rule->bx_offset);
  } else if (rule->bx_offset != 0) {
    wick_note_saved(walk, WICK_BX, cfa + rule->bx_offset);
  }
}

static inline enum wick_end wick_step_cfa(struct wick_walk* walk, const struct wick_stack_memory* memory,
                                          const struct wick_rule* rule) {
  const __u16 flags = rule->flags;
  __u64 value = 0;
  if ((flags & WICK_ROOT_IF_AX_ZERO) && wick_read_register(walk, memory, WICK_AX, &value) && value == 0) {
    return WICK_END_ROOT;
  }

  if (!wick_read_register(walk, memory, rule->cfa_register, &value)) return WICK_END_UNSUPPORTED_RULE;
  __u64 cfa = value + rule->cfa_offset;
  if (flags & WICK_CFA_INDEXED) {
    if (!wick_read_register(walk, memory, rule->index_register, &value)) return WICK_END_UNSUPPORTED_RULE;
    cfa += value * 8;
  }
  if (flags & WICK_CFA_DEREF) {
    if (!wick_read_stack(memory, cfa, &value)) return WICK_END_UNREADABLE_STACK;
    cfa = value + rule->cfa_addend;
  }

  if (flags & WICK_RA_IN_REGISTER) {
    if (!wick_read_register(walk, memory, rule->ra_register, &value)) return WICK_END_UNSUPPORTED_RULE;
  } else if (!wick_read_stack(memory, cfa - 8, &value)) {
    return WICK_END_UNREADABLE_STACK;
  }
  if (value == 0) return WICK_END_ROOT;  // How coroutine libraries mark the end of a stack.
  const __u64 return_address = value;

  if ((flags & (WICK_BP_FROM_BP | WICK_BX_FROM_BP)) && !wick_read_register(walk, memory, WICK_BP, &value)) {
    return WICK_END_UNSUPPORTED_RULE;
  }
  wick_note_bp_and_bx(walk, rule, cfa, value);
  walk->registers[WICK_SP] = cfa;
  wick_return_to(walk, return_address);
  return WICK_END_NOT_YET;
}
