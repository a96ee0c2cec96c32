// From a pc in generated code to its functions. Plain C, compiled into BPF and user space alike.
//
// A function does not lead to the code that it is running: a hot loop has code of its own, and so has a call
// that began before the last compilation. So the code is found by looking back from the pc for its header.
#pragma once

#include "bpf/runtimes/v8/functions.h"

#define WICK_V8_CODE_ALIGNMENT 16
#define WICK_V8_LARGEST_CODE (1 << 19)
#define WICK_V8_MOST_INLININGS 128
#define WICK_V8_INLINING_BYTES 16  // The position of the call, and the callee's place among the literals.

// A dead object's code may have made way for another, so the code must point back. While the collector moves
// the instructions, one copy leads to the other.
WICK_INLINE bool wick_v8_points_back(wick_walker* w, __u64 stream) {
  const __u64 instructions =
      wick_peek(w, WICK_V8_IN_OBJECT, WICK_V8_STEP(w)->code - 1 + WICK_V8_CODE_INSTRUCTIONS);
  const __u64 other = instructions - WICK_V8(w)->at.stream_header;
  return other == stream || wick_load(w, stream, 8) == other || wick_load(w, other, 8) == stream;
}

// Whether the object at `stream` holds the pc. Sets the step's instructions if it has any. A constant among
// instructions can pass for a map, so the map's map must be its own.
WICK_GLOBAL int wick_v8_open_code(wick_walker* w, __u64 stream, bool was_checked) {
  if (!w || wick_v8_type_of(w, stream + 1) != WICK_V8(w)->types.stream) return 0;
  const struct wick_v8_layout* at = &WICK_V8(w)->at;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  if (!was_checked || !at->stream_code) {
    const __u64 map_of_maps = wick_v8_field(w, wick_v8_map_of(w, stream + 1), 0);
    if (wick_v8_field(w, map_of_maps, 0) != map_of_maps) return 0;
  }
  step->instructions = stream + at->stream_header;
  step->code = at->stream_code ? wick_load(w, stream + at->stream_code, 8) : stream + 1;
  if (at->stream_code && !wick_v8_points_back(w, stream)) return 0;
  step->kind = wick_peek(w, WICK_V8_IN_OBJECT, step->code - 1 + at->code_flags) & 15;
  step->data = wick_peek(w, WICK_V8_IN_OBJECT, step->code - 1 + at->code_data);
  return w->step.pc - step->instructions <
         (__u32)wick_peek(w, WICK_V8_IN_OBJECT, step->code - 1 + at->code_size);
}

// An object begins with a pointer to its map, or while it is being moved to its copy. Few instructions look
// like either.
static long wick_v8_look_back(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  step->candidate -= WICK_V8_CODE_ALIGNMENT;
  if (step->candidate < w->mapping.range.start) return 1;
  const __u64 word = wick_peek(w, WICK_V8_IN_CODE, step->candidate);
  if (word >> 48 || !(word >> 20) || word & 6) return 0;
  step->found = wick_v8_open_code(w, step->candidate, false);
  return step->found || step->instructions;
}

// Returns whether the pc is in an object. If not, the step has instructions only if it should be: WebAssembly
// has no objects near it.
WICK_GLOBAL int wick_v8_find_code(wick_walker* w) {
  if (!w) return 0;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  const __u64 key = wick_mix(w->engine.process, w->step.pc / 256);
  const __u64 none = wick_mix(w->engine.mark, w->step.pc) | 1;
  const __u64 hint = wick_recall_hint(key);
  step->instructions = 0;
  if (hint == none) return 0;
  if (w->step.pc - hint < WICK_V8_LARGEST_CODE && wick_v8_open_code(w, hint, true)) return 1;
  step->candidate = w->step.pc & -WICK_V8_CODE_ALIGNMENT;
  step->instructions = step->found = 0;
  wick_repeat(WICK_V8_LARGEST_CODE / WICK_V8_CODE_ALIGNMENT, wick_v8_look_back, w);
  if (step->found || (!step->instructions && w->engine.peeks < WICK_MOST_PEEKS))
    wick_remember_hint(key, step->found ? step->candidate : none);
  return step->found != 0;
}

WICK_INLINE __u64 wick_v8_positions_of_code(wick_walker* w) {
  return wick_v8_field(w, WICK_V8_STEP(w)->code, WICK_V8(w)->at.code_positions);
}

// ---- Optimised code

WICK_GLOBAL __u64 wick_v8_function_of_code(wick_walker* w) {
  if (!w) return 0;
  const __u64 shared = wick_v8_element(w, WICK_V8_STEP(w)->data, WICK_V8(w)->at.data_shared);
  return WICK_V8(w)->at.wraps_shared ? wick_v8_field(w, shared, 8) : shared;
}

// Opens the function that the step's position is in, and moves that on to its caller's.
WICK_GLOBAL int wick_v8_open_inlined(wick_walker* w) {
  if (!w) return 0;
  const struct wick_v8_layout* at = &WICK_V8(w)->at;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  const __u64 inlining = wick_v8_inlining_of(step->position);
  __s32 literal = -1;
  if (inlining) {
    const __u64 row =
        wick_v8_element(w, step->data, at->data_inlinings) + (inlining - 1) * WICK_V8_INLINING_BYTES;
    step->position = wick_v8_field(w, row, WICK_V8_ARRAY_DATA);
    literal = (__s32)wick_v8_field(w, row, WICK_V8_ARRAY_DATA + 8);
  }
  const __u64 weak = 2;
  return wick_v8_open_function(
      w, literal < 0
             ? wick_v8_function_of_code(w)
             : wick_v8_element(w, wick_v8_element(w, step->data, at->data_literals), literal) & ~weak);
}

// A builtin that is inlined has no frame.
static long wick_v8_add_inlined(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  WICK_V8_STEP(w)->bytecode = WICK_V8_STEP(w)->position;
  if (wick_v8_open_inlined(w)) {
    wick_v8_add_function(w, WICK_V8_STEP(w)->bytecode);
  } else if (!wick_v8_inlining_of(WICK_V8_STEP(w)->bytecode)) {
    wick_add_unknown_frame(w);
  }
  return !wick_v8_inlining_of(WICK_V8_STEP(w)->bytecode);
}

// A row of the safepoints has a call's return offset, a number, and 1 more than the offset of the exit that
// the call returns to once its code is deoptimised.
static long wick_v8_try_safepoint(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  const __u64 mask = (1ULL << 8 * (step->width & 7)) - 1;
  const __u64 row = step->cursor + number * step->length;
  if ((wick_peek(w, WICK_V8_IN_TABLE, row + step->found) & mask) != (__u64)step->wanted + 2) return 0;
  step->offset = (__s64)(wick_peek(w, WICK_V8_IN_TABLE, row) & mask) - 1;
  return 1;
}

// The offset of the pc in the step's code, or that of its call if it is in an exit. Less than -1 if it has
// no place in the source. The table of safepoints follows the instructions, and says how wide its columns
// are.
WICK_GLOBAL __s64 wick_v8_offset_in_code(wick_walker* w) {
  if (!w) return 0;
  const struct wick_v8_layout* at = &WICK_V8(w)->at;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  step->wanted = (__s64)(w->step.pc - step->instructions);
  const __s64 exits = wick_v8_small_integer(wick_v8_element(w, step->data, at->data_inlinings + 1));
  if (exits <= 0 || step->wanted + 1 < exits) return step->wanted;
  const __u64 table =
      step->instructions + (__u32)wick_v8_field(w, step->code, at->code_size) + at->safepoints_count;
  const __u64 header = wick_load(w, table, 8);
  const __u64 is_maglev = step->kind == at->baseline_kind + 1U;
  step->width = header >> 36 & 7;
  step->found = step->width + (header >> 39 & 7);
  step->length = step->found + step->width + is_maglev + (header >> 33 & 7);
  step->cursor = table + 8 + is_maglev * at->maglev_safepoints_more;
  step->offset = -2;
  if (header >> 32 & 1) wick_repeat((__u16)header, wick_v8_try_safepoint, w);
  return step->offset;
}

// No two compilations have the same id.
WICK_GLOBAL int wick_v8_add_optimised(wick_walker* w) {
  if (!w) return 0;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  const __u64 id = wick_v8_element(w, step->data, WICK_V8(w)->at.data_id);
  const __u64 key = wick_mix(wick_mix(wick_mix(0, id), w->engine.tid), w->step.pc);
  if (wick_recall_site(w, key)) return 0;
  wick_begin_site(w);
  step->position = wick_v8_find_position(w, wick_v8_positions_of_code(w), wick_v8_offset_in_code(w));
  step->candidate = key;
  wick_repeat(WICK_V8_MOST_INLININGS, wick_v8_add_inlined, w);
  return wick_remember_site(w, step->candidate);
}

// ---- Baseline code

// Its table has the size of the prologue, and then that of each bytecode's instructions. The first four
// bytecodes are prefixes that widen the next one's operands.
static long wick_v8_pass_bytecode(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  const struct wick_v8* v8 = WICK_V8(w);
  struct wick_v8_step* step = WICK_V8_STEP(w);
  step->offset += (__s64)wick_v8_take_number(w);
  if (step->offset > step->wanted || step->cursor >= step->cursor_end) return 1;
  const __u64 bytes = wick_peek(w, WICK_V8_IN_CODE, step->bytecodes + step->bytecode);
  const __u64 place =
      (__u8)bytes < 4 ? (1 + (bytes & 1)) * v8->bytecode_count + (__u8)(bytes >> 8) : (__u8)bytes;
  step->bytecode += ((__u8)bytes < 4) + (__u8)wick_peek(w, WICK_V8_IN_SIZES, v8->bytecode_sizes + place);
  return 0;
}

// They lie in a page of the file, which the kernel may have reclaimed.
WICK_INLINE __s64 wick_v8_ask_for_sizes(wick_walker* w) {
  const __u64 key = w->engine.mark | 1;
  wick_begin_description(w);
  wick_describe_number(w, key);
  wick_describe_number(w, WICK_V8_TABLE);
  wick_describe_number(w, WICK_V8(w)->bytecode_sizes);
  wick_describe_number(w, 3 * WICK_V8(w)->bytecode_count);
  wick_announce(w, WICK_RECORD_CODE, wick_code_frame(w->engine.kind, key), 0);
  wick_spoil_site(w);
  return -2;
}

// The offset of the bytecode that the pc belongs to. It is -1 in the prologue, and less if it is not known.
WICK_GLOBAL __s64 wick_v8_find_bytecode(wick_walker* w) {
  if (!w || !WICK_V8(w)->bytecode_sizes) return -2;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  wick_v8_open_table(w, wick_v8_positions_of_code(w), (__s64)(w->step.pc - step->instructions));
  step->offset = (__s64)wick_v8_take_number(w);
  if (step->offset > step->wanted) return -1;
  step->bytecodes = step->data - 1 + WICK_V8(w)->at.bytecodes_data;
  step->bytecode = w->step.has_missed = 0;
  wick_repeat(WICK_V8_MOST_POSITIONS, wick_v8_pass_bytecode, w);
  return w->step.has_missed ? wick_v8_ask_for_sizes(w) : (__s64)step->bytecode;
}
