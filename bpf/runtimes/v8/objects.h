// V8's heap objects and strings. Plain C, compiled into BPF and user space alike.
#pragma once

#include "bpf/runtimes/engine/interface.h"
#include "bpf/runtimes/v8/layout.h"

#define WICK_V8(w) WICK_AS(struct wick_v8, (w)->engine.own)

#define WICK_V8_MOST_PIECES 96
#define WICK_V8_ROPE_DEPTH 32

enum wick_v8_stream { WICK_V8_IN_OBJECT, WICK_V8_IN_TABLE, WICK_V8_IN_CODE, WICK_V8_IN_SIZES };

struct wick_v8_step {
  __u64 marker;  // Of the frame at fp: its type, or else a pointer.
  __u64 shared;  // A function, without a closure.
  __u64 script;
  __u64 start;  // Of the function in its script.
  __u64 end;
  __u64 name;

  // The code that holds the pc.
  __u64 instructions;
  __u64 code;
  __u64 kind;
  __u64 data;
  __u64 candidate;

  // A table that is being read.
  __u64 cursor;
  __u64 cursor_end;
  __s64 wanted;
  __s64 offset;
  __u64 position;
  __u64 found;
  __u64 bytecodes;
  __u64 bytecode;

  // A string that is being read.
  __u64 text;
  __u64 length;
  __u64 width;
  __u64 holder;
  __u64 size_before;  // Of the description.
  __u64 ropes;
  __u64 rope[WICK_V8_ROPE_DEPTH];
};

#define WICK_V8_STEP(w) WICK_AS(struct wick_v8_step, (w)->step.own)

WICK_INLINE __u64 wick_v8_field(wick_walker* w, __u64 object, __u64 offset) {
  return wick_load(w, object - 1 + offset, 8);
}

WICK_INLINE __u64 wick_v8_element(wick_walker* w, __u64 array, __u64 index) {
  return wick_v8_field(w, array, WICK_V8_ARRAY_DATA + 8 * index);
}

static inline __s64 wick_v8_small_integer(__u64 word) { return (__s64)word >> 32; }

// An object that the collector has copied leads to its copy, and is otherwise as it was.
WICK_INLINE __u64 wick_v8_map_of(wick_walker* w, __u64 object) {
  const __u64 first = wick_v8_field(w, object, 0);
  return first & 1 ? first : wick_load(w, first, 8);
}

WICK_GLOBAL int wick_v8_type_of(wick_walker* w, __u64 object) {
  const int none = 0xffff;
  if (!w || !(object & 1)) return none;
  const __u64 map = wick_v8_map_of(w, object);
  return map & 1 ? (int)wick_load(w, map - 1 + WICK_V8_TYPE_OF_MAP, 2) : none;
}

enum wick_v8_string { WICK_V8_FLAT, WICK_V8_ROPE, WICK_V8_EXTERNAL, WICK_V8_SLICE, WICK_V8_THIN = 5 };

// Sets the step's text to the string's. For a rope or a thin string it is 0, and the return value says which.
// Returns -1 for anything else.
WICK_GLOBAL int wick_v8_open_string(wick_walker* w, __u64 string) {
  if (!w) return -1;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  step->text = 0;
  int type = wick_v8_type_of(w, string);
  step->length = wick_load(w, string - 1 + WICK_V8_STRING_LENGTH, 4);
  step->holder = string;
  __u64 first = 0;
  if (type < WICK_V8_FIRST_NON_STRING && (type & 7) == WICK_V8_SLICE) {
    first = wick_v8_small_integer(wick_v8_field(w, string, WICK_V8_STRING_DATA + 8));
    step->holder = wick_v8_field(w, string, WICK_V8_STRING_DATA);
    type = wick_v8_type_of(w, step->holder);
  }
  const int one_byte = 8;
  const int lacks_address = 16;
  if (type >= WICK_V8_FIRST_NON_STRING || (type & lacks_address)) return -1;
  step->width = type & one_byte ? 1 : 2;
  if ((type & 7) == WICK_V8_FLAT) step->text = step->holder - 1 + WICK_V8_STRING_DATA + first * step->width;
  if ((type & 7) == WICK_V8_EXTERNAL)
    step->text = wick_v8_field(w, step->holder, WICK_V8_STRING_DATA + 8) + first * step->width;
  return type & 7;
}

// A piece is taken off the list only once it is dealt with.
static long wick_v8_take_piece(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  if (!step->ropes || step->ropes == WICK_V8_ROPE_DEPTH) return 1;
  const int form = wick_v8_open_string(w, step->rope[(step->ropes - 1) % WICK_V8_ROPE_DEPTH]);
  if (form < 0) return 1;
  if (step->text) {
    if (step->length && !wick_describe_bytes(w, step->text, step->length * step->width, step->width))
      return 1;
    step->ropes--;
    return 0;
  }
  if (form == WICK_V8_ROPE)
    step->rope[(step->ropes++ - 1) % WICK_V8_ROPE_DEPTH] =
        wick_v8_field(w, step->holder, WICK_V8_STRING_DATA + 8);
  step->rope[(step->ropes - 1) % WICK_V8_ROPE_DEPTH] = wick_v8_field(w, step->holder, WICK_V8_STRING_DATA);
  return 0;
}

// A text for each piece, and then a 0. A part of a name is left out, since it could hide that it is a
// password.
WICK_INLINE void wick_v8_describe_string(wick_walker* w, __u64 string) {
  struct wick_v8_step* step = WICK_V8_STEP(w);
  step->size_before = w->step.description.size;
  step->rope[0] = string;
  step->ropes = 1;
  wick_repeat(WICK_V8_MOST_PIECES, wick_v8_take_piece, w);
  if (step->ropes) w->step.description.size = step->size_before;
  wick_describe_number(w, 0);
}
