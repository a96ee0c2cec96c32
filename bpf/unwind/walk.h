// The state of a stack walk, and the parts of its step that all architectures share.
#pragma once

#include "bpf/unwind/rule.h"

#define WICK_PAGE_SIZE 4096           // The unit of a stack copy. The machine's pages may be larger.
#define WICK_LARGEST_FRAME (1 << 20)  // Of those that only a frame pointer describes.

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
  WICK_END_FALSE_ROOT,
  WICK_END_SKIPPED_FRAMES,  // At the root, but with a gap on the way.
  WICK_END_GENERATED_CODE,  // An engine has found no caller.
  WICK_END_UNKNOWN_RUNTIME,
  WICK_FOR_THE_ENGINE,  // No end: the frame is not a native one.
};

// A bit for each register.
#ifdef WICK_ARM64
typedef __u32 wick_register_set;  // NOLINT(modernize-use-using)
#else
typedef __u16 wick_register_set;  // NOLINT(modernize-use-using)
#endif
#define WICK_BIT(reg) ((wick_register_set)(1U << (reg)))
#define WICK_ALL_REGISTERS ((wick_register_set)~0U)

struct wick_walk {
  // An address inside the frame's current instruction. In a caller that is the return address - 1, because a
  // function may end in a call.
  __u64 pc;
  __u64 registers[WICK_REGISTERS];
  __u64 first_sp;  // The leaf's.
#ifdef WICK_ARM64
  __u64 address_mask;  // The other bits of a return address are its signature, under pointer authentication.
#endif
  wick_register_set known;
  // The registers whose entry holds the address where they were saved. Few rules need bp or bx, so
  // reading them only on demand saves two of a frame's three reads.
  wick_register_set saved;
  __u8 by_frame_pointer;  // The last step followed the frame pointer.
  __u8 is_32_bit;
};

#define WICK_STRETCH_WORDS 128

// Of a stack with more pages, the copy has the near ones and then those at its far end. Ruby, for one, has a
// frame of a megabyte at the root of each thread.
#define WICK_MAX_COPIED_PAGES 64
#define WICK_NEAR_PAGES 56

// The kernel side holds a stretch of the running thread's own memory, and the daemon a copy of some pages.
struct wick_stack_memory {
  __u64 start;
#ifdef __bpf__
  __u64 words[WICK_STRETCH_WORDS];
#else
  __u64 present;      // A bit for each page that was copied.
  const __u8* bytes;  // Up to the end of the last such page.
  __u64 far_page;     // The address of the first after the near ones, unless it follows them.
#endif
};

#ifdef __bpf__
static int wick_read_stack(const struct wick_stack_memory* memory, __u64 address, __u64* value);
#else
static inline int wick_read_stack(const struct wick_stack_memory* memory, __u64 address, __u64* value) {
  const __u64 near = (__u64)WICK_NEAR_PAGES * WICK_PAGE_SIZE;
  const int is_far = memory->far_page && address >= memory->far_page;
  const __u64 offset = is_far ? near + (address - memory->far_page) : address - memory->start;
  if (memory->far_page && !is_far && offset > near - sizeof(*value)) return 0;
  const __u64 first = offset / WICK_PAGE_SIZE;
  const __u64 last = (offset + sizeof(*value) - 1) / WICK_PAGE_SIZE;
  if (first >= 64 || last >= 64 || !(memory->present >> first & memory->present >> last & 1)) return 0;
  __builtin_memcpy(value, memory->bytes + offset, sizeof(*value));
  return 1;
}
#endif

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

static inline void wick_return_to(struct wick_walk* walk, __u64 return_address) {
#ifdef WICK_ARM64
  return_address &= walk->address_mask;
#endif
  walk->pc = return_address - 1;
}

// caller's sp = bp + 16; return address = *(bp + 8); caller's bp = *bp. A bp of 0 ends such a chain.
static inline enum wick_end wick_step_frame_pointer(struct wick_walk* walk,
                                                    const struct wick_stack_memory* memory) {
  __u64 bp = 0;
  __u64 return_address = 0;
  if (!wick_read_register(walk, memory, WICK_BP, &bp)) return WICK_END_NO_FRAME_POINTER;
  if (walk->by_frame_pointer) {
    // Within a chain, bp may cross to another stack, as it does in Go.
    if (bp == 0) return WICK_END_ROOT;
    if (bp + 16 == walk->registers[WICK_SP]) return WICK_END_NO_FRAME_POINTER;
  } else if (bp - walk->registers[WICK_SP] > WICK_LARGEST_FRAME) {
    return WICK_END_NO_FRAME_POINTER;
  }
  if (bp % 8 != 0 || !wick_read_stack(memory, bp + 8, &return_address)) return WICK_END_NO_FRAME_POINTER;
  wick_return_to(walk, return_address);
  walk->registers[WICK_SP] = bp + 16;
  walk->known = WICK_BIT(WICK_SP);
  wick_note_saved(walk, WICK_BP, bp);
  return WICK_END_NOT_YET;
}
