// One step of a stack walk. Plain C, compiled into BPF and user space alike, so that the kernel can begin a
// walk and the daemon can finish it.
#pragma once

#include "bpf/unwind/rule.h"

#define WICK_PAGE_SIZE 4096

// Why a walk ended. Only WICK_END_ROOT is a whole stack.
enum wick_end {
  WICK_END_NOT_YET,
  WICK_END_ROOT,
  WICK_END_TOO_DEEP,
  WICK_END_NO_MAPPING,
  WICK_END_NO_TABLE,
  WICK_END_TABLE_FAILED,
  WICK_END_UNREADABLE_STACK,
  WICK_END_UNSUPPORTED_RULE,
  WICK_END_NO_FRAME_POINTER,
  WICK_END_32_BIT,
  WICK_END_RING_FULL,
  WICK_END_NOT_READ,
  WICK_END_TOO_COSTLY,
};

struct wick_walk {
  // An address inside the frame's current instruction. In a caller that is the return address - 1, because a
  // function may end in a call.
  __u64 pc;
  __u64 registers[WICK_REGISTERS];
  __u16 known;  // A bit for each register.
  // A bit for each register whose entry holds the address where it was saved. Few rules need bp or bx, so
  // reading them only on demand saves two of a frame's three reads.
  __u16 saved;
  __u8 by_frame_pointer;  // The last step followed the frame pointer.
};

#ifdef __bpf__
// The kernel side reads the running thread's own memory.
struct wick_stack_memory;
static int wick_read_stack(const struct wick_stack_memory* memory, __u64 address, __u64* value);
#else
struct wick_stack_memory {
  __u64 start;        // Of the first page.
  __u64 present;      // A bit for each page that was copied.
  const __u8* bytes;  // Up to the end of the last such page.
};
static inline int wick_read_stack(const struct wick_stack_memory* memory, __u64 address, __u64* value) {
  const __u64 offset = address - memory->start;
  const __u64 first = offset / WICK_PAGE_SIZE;
  const __u64 last = (offset + sizeof(*value) - 1) / WICK_PAGE_SIZE;
  if (first >= 64 || last >= 64 || !(memory->present >> first & memory->present >> last & 1)) return 0;
  __builtin_memcpy(value, memory->bytes + offset, sizeof(*value));
  return 1;
}
#endif

#define WICK_BIT(reg) ((__u16)(1U << (reg)))

static inline int wick_read_register(struct wick_walk* walk, const struct wick_stack_memory* memory,
                                     __u32 reg, __u64* value) {
  reg &= WICK_REGISTERS - 1;
  if (!(walk->known & WICK_BIT(reg))) return 0;
  if (walk->saved & WICK_BIT(reg)) {
    if (!wick_read_stack(memory, walk->registers[reg], value)) return 0;
    walk->registers[reg] = *value;
    walk->saved &= ~WICK_BIT(reg);
  }
  *value = walk->registers[reg];
  return 1;
}

static inline void wick_note_saved(struct wick_walk* walk, __u32 reg, __u64 address) {
  walk->registers[reg] = address;
  walk->known |= WICK_BIT(reg);
  walk->saved |= WICK_BIT(reg);
}

// caller's sp = bp + 16; return address = *(bp + 8); caller's bp = *bp. A bp of 0 ends such a chain.
static inline enum wick_end wick_step_frame_pointer(struct wick_walk* walk,
                                                    const struct wick_stack_memory* memory) {
  const __u64 largest_frame = 1 << 20;
  __u64 bp = 0;
  __u64 return_address = 0;
  if (!wick_read_register(walk, memory, WICK_BP, &bp)) return WICK_END_NO_FRAME_POINTER;
  if (walk->by_frame_pointer) {
    // Within a chain, bp may cross to another stack, as it does in Go.
    if (bp == 0) return WICK_END_ROOT;
    if (bp + 16 == walk->registers[WICK_SP]) return WICK_END_NO_FRAME_POINTER;
  } else if (bp - walk->registers[WICK_SP] > largest_frame) {
    return WICK_END_NO_FRAME_POINTER;
  }
  if (bp % 8 != 0 || !wick_read_stack(memory, bp + 8, &return_address)) return WICK_END_NO_FRAME_POINTER;
  walk->pc = return_address - 1;
  walk->registers[WICK_SP] = bp + 16;
  walk->known = WICK_BIT(WICK_SP);
  wick_note_saved(walk, WICK_BP, bp);
  return WICK_END_NOT_YET;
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
  walk->known = 0xffff;
  walk->saved = 0xffff & ~WICK_BIT(WICK_SP);
  walk->pc = ip;  // The interrupted instruction itself, not a return address.
  return WICK_END_NOT_YET;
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
  walk->known &= WICK_BIT(WICK_SP) | (flags & WICK_BP_LOST ? 0 : WICK_BIT(WICK_BP)) |
                 (flags & WICK_BX_LOST ? 0 : WICK_BIT(WICK_BX));
  if (flags & WICK_BP_FROM_BP) {
    wick_note_saved(walk, WICK_BP, value + rule->bp_offset);
  } else if (rule->bp_offset != 0) {
    wick_note_saved(walk, WICK_BP, cfa + rule->bp_offset);
  }
  if (flags & WICK_BX_FROM_BP) {
    wick_note_saved(walk, WICK_BX, value + rule->bx_offset);
  } else if (rule->bx_offset != 0) {
    wick_note_saved(walk, WICK_BX, cfa + rule->bx_offset);
  }
  walk->registers[WICK_SP] = cfa;
  walk->pc = return_address - 1;
  return WICK_END_NOT_YET;
}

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
