// Steps out of the code that an interpreter has generated for a script. Plain C, compiled into BPF and user
// space alike.
//
// The script's own frames say which function that is, so it gets no frame. On arm64 all such code keeps a
// frame pointer, and is left like any other.
#pragma once

#include "bpf/unwind/walker.h"

#ifdef WICK_ARM64
static inline int wick_leave_script_code(wick_walker* w) {
  (void)w;
  return 0;
}
#else

// No library that generates code on the side, for regular expressions say, has so much in one piece.
#define WICK_LARGE_CODE_BUFFER (4 << 20)
#define WICK_EVALUATOR_PROLOGUE 48  // Bytes, at most.

// Such code only pushes registers, so no slot below its return address is left from an earlier call. Calls
// align the stack, which leaves every second slot to try.
static long wick_try_return_slot(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  struct wick_walk* walk = &w->walk;
  const struct wick_runtime_stack* stack = &w->taken.stack;
  const __u64 slot = (walk->registers[WICK_SP] | 8) + 16 * number;
  __u64 word = 0;
  if (!wick_read_stack(&w->stretch, slot, &word)) return 1;
  if (word - stack->code_start >= stack->code_end - stack->code_start) return 0;
  wick_return_to(walk, word);
  // It either keeps a frame pointer, or leaves that register alone.
  if (wick_read_register(walk, &w->stretch, WICK_BP, &word) && word == slot - 8)
    wick_note_saved(walk, WICK_BP, word);
  walk->registers[WICK_SP] = slot + 8;
  walk->known &= WICK_BIT(WICK_SP) | WICK_BIT(WICK_BP);
  return 1;
}

// For a frame in generated code. Returns whether that was the interpreter's, and the walk has left it.
WICK_GLOBAL int wick_leave_script_code(wick_walker* w) {
  if (!w) return 0;
  const struct wick_runtime_stack* stack = &w->taken.stack;
  const struct wick_evaluator* evaluator = &stack->evaluator;
  const __u64 size = w->mapping.range.end - w->mapping.range.start;
  if (!evaluator->buffer_unit || (size % evaluator->buffer_unit != 0 && size < WICK_LARGE_CODE_BUFFER))
    return 0;
  if (evaluator->return_slots) {
    wick_repeat(evaluator->return_slots, wick_try_return_slot, w);
  } else {
    const __u64 base = stack->code_start - (__u32)stack->first_code_frame;
    w->walk.pc = base + evaluator->start[0] + WICK_EVALUATOR_PROLOGUE;
  }
  if (w->walk.pc - stack->code_start >= stack->code_end - stack->code_start) return 0;
  w->walk.by_frame_pointer = 0;
  return 1;
}
#endif
