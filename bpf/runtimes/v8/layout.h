// Where V8 keeps what a step needs. Plain C, compiled into BPF and user space alike.
#pragma once

#include <linux/types.h>

// Offsets count from the start of an object. A pointer to one is 1 more.
struct wick_v8_layout {
  __u8 function_shared;
  __u8 shared_scope;
  __u8 shared_script;
  __u8 shared_number;  // In its script.
  __u8 scope_flags;
  __u8 scope_has_positions_first;
  __u8 scope_of_module;  // The type of a scope that has a count before its names, or 0xff.
  __u8 bytecodes_positions;
  __u8 bytecodes_data;
  __u8 stream_code;  // In the object that holds the instructions. 0 if that is the code itself.
  __u8 stream_header;
  __u8 code_data;  // For deoptimisation, or the bytecodes of baseline code.
  __u8 code_positions;
  __u8 code_flags;
  __u8 code_size;
  __u8 data_literals;  // These four are places in the data's array.
  __u8 data_id;
  __u8 data_shared;
  __u8 data_inlinings;  // The offset of the first exit follows.
  __u8 wraps_shared;
  __u8 safepoints_count;
  __u8 maglev_safepoints_more;  // Bytes in its table's header.
  __u8 position_flag_bits;      // Below the step in the code, in a table of positions.
  __u8 regexp_kind;
  __u8 baseline_kind;  // The two optimised kinds follow.
  __u8 wasm_size;
  __u8 wasm_index;
};

// Numbers that the file exports.
struct wick_v8_types {
  __u16 shared;
  __u16 script;
  __u16 scope;
  __u16 bytecodes;
  __u16 stream;
  __u16 wasm_frame;
  __u16 wasm_to_js_frame;
};

struct wick_v8 {
  struct wick_v8_layout at;
  struct wick_v8_types types;
  // In the facts, these two count from where the file is mapped. They are 0 without a symbol.
  __u64 bytecode_sizes;  // A row for each width of operands.
  __u64 wasm_state;
  __u64 bytecode_count;
};

// What is the same in all known versions.
enum {
  WICK_V8_TYPE_OF_MAP = 12,
  WICK_V8_ARRAY_LENGTH = 8,
  WICK_V8_ARRAY_DATA = 16,
  WICK_V8_STRING_LENGTH = 12,
  WICK_V8_STRING_DATA = 16,
  WICK_V8_FIRST_NON_STRING = 128,
  WICK_V8_LAST_ODDBALL = 131,      // Such as undefined. Arrays have higher types.
  WICK_V8_CODE_INSTRUCTIONS = 40,  // Where they are in another object.
  WICK_V8_SCRIPT_SOURCE = 8,
  WICK_V8_SCRIPT_NAME = 16,
  WICK_V8_SCRIPT_FIRST_LINE = 24,
  WICK_V8_SCRIPT_TYPE = 48,
  WICK_V8_SCRIPT_ID = 64,
  WICK_V8_SCRIPT_OF_DEBUG_INFO = 24,
};

// A description begins with a key for what the daemon reads later, or 0, and one of these.
enum wick_v8_description {
  // Then the source's string, its text, its length << 8 | the size of a character, the script's first line,
  // the function's start, and the offset that positions count from. Then the pieces of the function's name,
  // a 0, and those of the script's. A position is 1 more than an offset, or 0 if it is not known.
  WICK_V8_FUNCTION,
  WICK_V8_REGEXP,
  // Then the address of the engine's state, the pc, a word of the stack that may lead to its caller, and
  // wasm_size << 8 | wasm_index.
  WICK_V8_WASM,
  // Of no frame. Then the address and size of a table whose pages the daemon is to bring back, by reading it.
  WICK_V8_TABLE,
};
