// Where one build of CPython keeps what a walk of its frames reads. These are its own facts.
#pragma once

#include <linux/types.h>

// How much of a frame and of a code object is read. Their fields lie within that.
#define WICK_PYTHON_FRAME_SIZE 80
#define WICK_PYTHON_CODE_SIZE 144

struct wick_python_layout {
  __s64 interpreters;  // Of the pointer to the first interpreter, from the base.

  // The rest are offsets of fields, unless they say otherwise.
  __u16 interpreter_next;
  __u16 interpreter_threads;
  __u16 code_instructions;
  __u8 minor_version;
  __u8 thread_next;
  __u8 thread_id;
  __u8 thread_frame;  // Up to 3.12 it leads to a _PyCFrame first.
  __u8 frame_previous;
  __u8 frame_code;
  __u8 frame_instruction;
  __u8 frame_owner;  // In 3.11, is_entry.
  __u8 code_first_line;
  __u8 code_file;
  __u8 code_name;
  __u8 code_qualified_name;
  __u8 code_lines;
  __u8 ascii_header;  // The size of PyASCIIObject.
};

#define WICK_MAX_CODE_TEXT 1024
#define WICK_MAX_CODE_LINES 8192

// The description of a code object. It ends after its qualified name, its file's name and its line table.
struct wick_python_code {
  __u32 first_line;
  __u16 sizes[3];  // In bytes.
  __u8 widths[2];  // Of a character.
  __u8 bytes[2 * WICK_MAX_CODE_TEXT + WICK_MAX_CODE_LINES + 8];
};
