// From a function and an offset in its script to a frame. Plain C, compiled into BPF and user space alike.
//
// V8 mostly does not know where a script's lines end, and many scripts are in pages that are not in memory.
// So a frame has an offset, and the daemon reads the script.
#pragma once

#include "bpf/runtimes/v8/objects.h"

#define WICK_V8_MOST_POSITIONS 32768

// Sets the step's function and its script. Returns whether it has one, which a builtin has not.
WICK_GLOBAL int wick_v8_open_function(wick_walker* w, __u64 shared) {
  if (!w || wick_v8_type_of(w, shared) != WICK_V8(w)->types.shared) return 0;
  const struct wick_v8* v8 = WICK_V8(w);
  struct wick_v8_step* step = WICK_V8_STEP(w);
  step->shared = shared;
  step->script = wick_v8_field(w, shared, v8->at.shared_script);
  if (wick_v8_type_of(w, step->script) == v8->types.script) return 1;
  step->script = wick_v8_field(w, step->script, WICK_V8_SCRIPT_OF_DEBUG_INFO);
  return wick_v8_type_of(w, step->script) == v8->types.script;
}

// Objects move, and others take their place. These numbers stay, but each thread has its own.
WICK_GLOBAL __u64 wick_v8_key_of_script(wick_walker* w) {
  if (!w) return 0;
  const __u64 id = wick_v8_field(w, WICK_V8_STEP(w)->script, WICK_V8_SCRIPT_ID);
  return wick_mix(wick_mix(w->engine.process, w->engine.tid), id) | 1;
}

WICK_INLINE __u64 wick_v8_key_of_function(wick_walker* w) {
  const __u64 number = wick_load(w, WICK_V8_STEP(w)->shared - 1 + WICK_V8(w)->at.shared_number, 4);
  return wick_mix(wick_v8_key_of_script(w), number);
}

// Sets the step's name, start and end. A scope has only the parts that its flags name.
WICK_GLOBAL int wick_v8_read_scope(wick_walker* w) {
  if (!w) return 0;
  const struct wick_v8* v8 = WICK_V8(w);
  struct wick_v8_step* step = WICK_V8_STEP(w);
  const __u64 scope = wick_v8_field(w, step->shared, v8->at.shared_scope);
  step->name = scope;
  step->start = step->end = 0;
  if (wick_v8_type_of(w, scope) != v8->types.scope) return 0;
  const __u64 flags = wick_load(w, scope - 1 + v8->at.scope_flags, 4);
  const __u64 locals = wick_v8_small_integer(wick_v8_field(w, scope, 24));
  const __u64 most_names = 75;  // More are in one table.
  const __u64 has_name = (flags >> 12 | flags >> 13) & 1;
  const __u64 has_inferred_name = flags >> 14 & 1;
  const __u64 name =
      32 + 8 * (2ULL * v8->at.scope_has_positions_first + ((flags & 15) == v8->at.scope_of_module) +
                (locals < most_names ? locals : 1) + locals + (flags >> 10 & 1));
  const __u64 inferred_name = name + 16 * has_name;
  const __u64 positions = v8->at.scope_has_positions_first ? 32 : inferred_name + 8 * has_inferred_name;
  step->start = (__u32)wick_v8_small_integer(wick_v8_field(w, scope, positions));
  step->end = (__u32)wick_v8_small_integer(wick_v8_field(w, scope, positions + 8));
  step->name = wick_v8_field(w, scope, name) * has_name;
  if (!wick_load(w, step->name - 1 + WICK_V8_STRING_LENGTH, 4))
    step->name = wick_v8_field(w, scope, inferred_name) * has_inferred_name;
  return 0;
}

// The parser has made the source flat.
WICK_GLOBAL int wick_v8_describe_source(wick_walker* w) {
  if (!w) return 0;
  const struct wick_v8_step* step = WICK_V8_STEP(w);
  const int form = wick_v8_open_string(w, wick_v8_field(w, step->script, WICK_V8_SCRIPT_SOURCE));
  if (form >= 0 && !step->text) wick_v8_open_string(w, wick_v8_field(w, step->holder, WICK_V8_STRING_DATA));
  wick_begin_description(w);
  wick_describe_number(w, step->text ? wick_v8_key_of_script(w) : 0);
  wick_describe_number(w, WICK_V8_FUNCTION);
  wick_describe_number(w, step->holder);
  wick_describe_number(w, step->text);
  wick_describe_number(w, step->length << 8 | step->width);
  wick_describe_number(w, wick_v8_small_integer(wick_v8_field(w, step->script, WICK_V8_SCRIPT_FIRST_LINE)));
  return 0;
}

// A source position has 1 more than the offset in its script, and above that 1 more than the number of the
// inlined call that it is in.
static inline __u64 wick_v8_offset_of(__u64 position) { return (position >> 1 & ((1U << 30) - 1)) - 1; }
static inline __u64 wick_v8_inlining_of(__u64 position) { return position >> 31 & 0xffff; }

// For the step's function. An offset outside it is one of another function, from a stale slot.
WICK_INLINE int wick_v8_add_function(wick_walker* w, __u64 position) {
  struct wick_v8_step* step = WICK_V8_STEP(w);
  wick_v8_read_scope(w);
  const __u64 offset = wick_v8_offset_of(position);
  const __u64 before_start =
      256;  // It starts at its parameters, and its first position may be its keyword's.
  const __u64 first = step->start > before_start ? step->start - before_start : 0;
  step->found = offset >= first && offset <= step->end ? offset - first + 1 : 0;
  step->offset = (__s64)(first + (step->found & ~(__u64)WICK_LAST_POSITION));
  wick_v8_describe_source(w);
  wick_describe_number(w, step->start);
  wick_describe_number(w, step->offset);
  wick_v8_describe_string(w, step->name);
  wick_v8_describe_string(w, wick_v8_field(w, step->script, WICK_V8_SCRIPT_NAME));
  return wick_add_described_frame(w, step->found);
}

// Seven bits a byte, the lowest first. Returns its size << 56 | the number.
static inline __u64 wick_v8_varint(__u64 bytes) {
  const __u64 last = ~bytes & 0x8080808080808080;
  const __u64 used = last ^ (last - 1);
  bytes &= used & 0x7f7f7f7f7f7f7f7f;
  bytes = (bytes & 0x007f007f007f007f) | (bytes >> 1 & 0x3f803f803f803f80);
  bytes = (bytes & 0x00003fff00003fff) | (bytes >> 2 & 0x0fffc0000fffc000);
  bytes = (bytes & 0x000000000fffffff) | (bytes >> 4 & 0x00fffffff0000000);
  return ((used & 0x0101010101010101) * 0x0101010101010101 >> 56 << 56) | bytes;
}

WICK_INLINE __u64 wick_v8_take_number(wick_walker* w) {
  const __u64 taken = wick_v8_varint(wick_peek(w, WICK_V8_IN_TABLE, WICK_V8_STEP(w)->cursor));
  WICK_V8_STEP(w)->cursor += taken >> 56;
  return taken << 8 >> 8;
}

WICK_INLINE void wick_v8_open_table(wick_walker* w, __u64 table, __s64 wanted) {
  struct wick_v8_step* step = WICK_V8_STEP(w);
  step->cursor = table - 1 + WICK_V8_ARRAY_DATA;
  step->cursor_end = step->cursor + wick_v8_small_integer(wick_v8_field(w, table, WICK_V8_ARRAY_LENGTH));
  step->wanted = wanted;
}

// A row is a step in the code, with flags, and a signed step in the source.
static long wick_v8_take_position(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  if (step->cursor >= step->cursor_end) return 1;
  const __u64 bytes = wick_peek(w, WICK_V8_IN_TABLE, step->cursor);
  const __u64 first = wick_v8_varint(bytes);
  step->offset += (__s64)(first << 8 >> 8 >> (WICK_V8(w)->at.position_flag_bits & 7));
  if (step->offset > step->wanted) return 1;
  step->cursor += first >> 56;
  // Eight bytes nearly always hold both numbers.
  __u64 change = wick_v8_varint(bytes >> (8 * (first >> 56) & 63));
  if ((first >> 56) + (change >> 56) > 8)
    change = wick_v8_varint(wick_peek(w, WICK_V8_IN_TABLE, step->cursor));
  step->cursor += change >> 56;
  change = change << 8 >> 8;
  step->position += change >> 1 ^ -(change & 1);
  return 0;
}

// The source position at an offset in bytecodes or instructions, or 0. Its table may not have been made, and
// its first row is at -1.
WICK_GLOBAL __u64 wick_v8_find_position(wick_walker* w, __u64 table, __s64 offset) {
  if (!w || wick_v8_type_of(w, table) <= WICK_V8_LAST_ODDBALL) return 0;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  wick_v8_open_table(w, table, offset);
  step->offset = -1;
  step->position = 0;
  wick_repeat(WICK_V8_MOST_POSITIONS, wick_v8_take_position, w);
  return step->offset > offset || step->cursor >= step->cursor_end ? step->position : 0;
}

// For the step's function, at an offset in its bytecodes.
WICK_INLINE int wick_v8_add_at_bytecode(wick_walker* w, __u64 bytecodes, __s64 offset) {
  const bool has_bytecodes = wick_v8_type_of(w, bytecodes) == WICK_V8(w)->types.bytecodes;
  const __u64 table = has_bytecodes ? wick_v8_field(w, bytecodes, WICK_V8(w)->at.bytecodes_positions) : 0;
  return wick_v8_add_function(w, wick_v8_find_position(w, table, offset));
}
