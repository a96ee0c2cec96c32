// The layout of each version of CPython. Plain C, compiled into BPF and user space alike.
#pragma once

#include <stddef.h>

#include "bpf/runtimes/python/layout.h"

#define WICK_FIRST_PYTHON 11
#define WICK_PYTHON_VERSIONS 4

// From this version on, _PyRuntime begins with _Py_DebugOffsets: a cookie, the version, whether the build is
// free-threaded, and then offsets.
#define WICK_FIRST_PYTHON_WITH_OFFSETS 13
#define WICK_PYTHON_COOKIE 0x7970677562656478  // "xdebugpy"
#define WICK_PYTHON_RUNTIME_WORDS 128

// A number for each field: up to 3.12 its offset, and from 3.13 the word of _PyRuntime that holds it.
struct wick_python_fields {
  __u8 interpreters, interpreter_next, interpreter_threads;
  __u8 thread_next, thread_id, thread_frame;
  __u8 frame_previous, frame_code, frame_instruction, frame_owner;
  __u8 first_line, file, name, qualified_name, lines, instructions;
  __u8 ascii_header;
};

static const struct wick_python_fields wick_fields_of_python[WICK_PYTHON_VERSIONS] = {
    {40, 0, 16, 8, 160, 56, 48, 32, 56, 68, 72, 112, 120, 128, 136, 184, 48},
    {40, 0, 72, 8, 144, 56, 8, 0, 56, 70, 68, 112, 120, 128, 136, 192, 40},
    {5, 8, 9, 21, 25, 23, 29, 30, 31, 33, 39, 35, 36, 37, 38, 43, 70},
    {5, 8, 9, 24, 28, 26, 32, 33, 34, 36, 44, 40, 41, 42, 43, 48, 80},
};

// The minor version in a PY_VERSION_HEX, or 0 if it is not Python 3.
static inline __u64 wick_minor_version(__u64 version) {
  return version >> 24 == 3 ? version >> 16 & 0xff : 0;
}

// An offset that is not below `limit` makes `*room` negative.
static inline __u64 wick_python_offset(const __u64* debug_offsets, __u8 field, __s64 limit, __s64* room) {
  const __u64 offset = debug_offsets ? debug_offsets[field % WICK_PYTHON_RUNTIME_WORDS] : field;
  *room |= (__s64)(offset | (limit - 1 - offset));
  return offset;
}

// Fills it in, with `interpreters` counting from _PyRuntime, whose first words are `runtime`.
// Returns whether this build's frames can be walked.
static inline int wick_make_python_layout(struct wick_python_layout* layout, __u64 minor,
                                          const __u64* runtime) {
  if (minor - WICK_FIRST_PYTHON >= WICK_PYTHON_VERSIONS) return 0;
  const __u64* from = minor >= WICK_FIRST_PYTHON_WITH_OFFSETS ? runtime : NULL;
  if (from && (runtime[0] != WICK_PYTHON_COOKIE || runtime[2] != 0)) return 0;
  const struct wick_python_fields* fields = &wick_fields_of_python[minor - WICK_FIRST_PYTHON];
  const __s64 byte = 0xff;
  const __s64 half = 0xffff;
  __s64 room = 0;
  layout->minor_version = minor;
  layout->interpreters = (__s64)wick_python_offset(from, fields->interpreters, half, &room);
  layout->interpreter_next = wick_python_offset(from, fields->interpreter_next, half, &room);
  layout->interpreter_threads = wick_python_offset(from, fields->interpreter_threads, half, &room);
  layout->thread_next = wick_python_offset(from, fields->thread_next, byte, &room);
  layout->thread_id = wick_python_offset(from, fields->thread_id, byte, &room);
  layout->thread_frame = wick_python_offset(from, fields->thread_frame, byte, &room);
  layout->frame_previous = wick_python_offset(from, fields->frame_previous, WICK_PYTHON_FRAME_SIZE, &room);
  layout->frame_code = wick_python_offset(from, fields->frame_code, WICK_PYTHON_FRAME_SIZE, &room);
  layout->frame_instruction =
      wick_python_offset(from, fields->frame_instruction, WICK_PYTHON_FRAME_SIZE, &room);
  layout->frame_owner = wick_python_offset(from, fields->frame_owner, WICK_PYTHON_FRAME_SIZE, &room);
  layout->code_first_line = wick_python_offset(from, fields->first_line, WICK_PYTHON_CODE_SIZE, &room);
  layout->code_file = wick_python_offset(from, fields->file, WICK_PYTHON_CODE_SIZE, &room);
  layout->code_name = wick_python_offset(from, fields->name, WICK_PYTHON_CODE_SIZE, &room);
  layout->code_qualified_name =
      wick_python_offset(from, fields->qualified_name, WICK_PYTHON_CODE_SIZE, &room);
  layout->code_lines = wick_python_offset(from, fields->lines, WICK_PYTHON_CODE_SIZE, &room);
  layout->code_instructions = wick_python_offset(from, fields->instructions, half, &room);
  layout->ascii_header = wick_python_offset(from, fields->ascii_header, byte, &room);
  return room >= 0;
}
