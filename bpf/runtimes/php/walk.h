// The steps of a walk over PHP's frames. Plain C, compiled into BPF and user space alike.
//
// A frame's position is its line. A function that is written in C has a frame too.
#pragma once

#include "bpf/runtimes/interpreter/interface.h"
#include "bpf/runtimes/php/layout.h"

#define PHP_NATIVE_FUNCTION 1
#define PHP_FUNCTION 2
#define PHP_EVALUATED_CODE 4
#define PHP_ENDS_GROUP (1 << 17)
// In the first word of a function.
#define PHP_STANDS_IN (1ULL << 50)
#define PHP_CLOSURE (1ULL << 54)
#define PHP_INSTRUCTION_SIZE 32

struct php_frame {
  __u64 instruction, call, result, function, object;
  __u32 flags, arguments;
  __u64 caller;
};

struct php_string {
  __u64 references, hash, size, start;
};

enum php_function_word { PHP_KIND, PHP_NAME, PHP_CLASS };

struct php_walk {
  struct php_frame frame;
  struct php_string string;
  __u64 class_name;
  __u64 file;
  __u64 lines;
  union {
    __u64 words[32];
    __u32 halves[64];
  } function;
};

#define PHP(w) WICK_AS(struct php_walk, (w)->script.own)
#define PHP_LAYOUT(w) WICK_AS(struct php_layout, (w)->script.facts)

WICK_GLOBAL int php_begin(wick_walker* w) {
  if (!w) return 0;
  PHP(w)->frame.caller = wick_pointer(w, w->script.base + PHP_LAYOUT(w)->current_frame);
  return PHP(w)->frame.caller != 0;
}

// Without OPcache each request compiles its scripts again, so the hash is of contents alone. Most strings
// have theirs already.
WICK_GLOBAL int php_hash_string(wick_walker* w, __u64 address) {
  if (!w || !address) return 0;
  struct php_string* string = &PHP(w)->string;
  WICK_COPY(w, *string, address);
  const __u64 hash = string->hash ? string->hash : wick_mix(wick_mix(address, string->size), string->start);
  w->script.hash = wick_mix(w->script.hash, hash);
  return 0;
}

WICK_INLINE bool php_is_own_instruction(wick_walker* w, __u64 address) {
  const struct php_walk* walk = PHP(w);
  const __u64 offset = address - walk->function.words[PHP_LAYOUT(w)->instructions / 8];
  return offset % PHP_INSTRUCTION_SIZE == 0 &&
         offset / PHP_INSTRUCTION_SIZE < walk->function.halves[PHP_LAYOUT(w)->instruction_count / 4];
}

// The running function keeps its instruction in a register, and stores it only before it calls out.
// Generated code does not keep the register up to date.
WICK_GLOBAL __u32 php_line(wick_walker* w, bool is_innermost) {
  if (!w || (is_innermost && w->script.is_in_generated_code)) return 0;
  const bool is_in_register = is_innermost && php_is_own_instruction(w, w->script.last_register);
  const __u64 instruction = is_in_register ? w->script.last_register : PHP(w)->frame.instruction;
  return php_is_own_instruction(w, instruction) ? wick_field(w, instruction + 24, 4) : 0;
}

WICK_GLOBAL int php_step(wick_walker* w) {
  if (!w) return WICK_SCRIPT_END;
  struct php_walk* walk = PHP(w);
  struct wick_runtime_stack* stack = &w->taken.stack;
  __u64* function = walk->function.words;
  if (!walk->frame.caller || stack->is_cut || !WICK_COPY(w, walk->frame, walk->frame.caller))
    return WICK_SCRIPT_END;
  if (!walk->frame.function)
    return WICK_SCRIPT_NO_FRAME;  // It stands for a native caller, or for `yield from`.
  wick_read_memory(WICK_MEMORY(w), function, 3 * sizeof(*function), walk->frame.function);
  const __u8 kind = function[PHP_KIND];
  const bool is_native = kind == PHP_NATIVE_FUNCTION;
  const bool is_innermost = stack->count == 0;
  // A fiber begins with such a frame. Its callers are those of whatever has resumed it, on another stack.
  if (is_native && !function[PHP_NAME]) return is_innermost ? WICK_SCRIPT_NO_FRAME : WICK_SCRIPT_END;
  if (!is_native && kind != PHP_FUNCTION && kind != PHP_EVALUATED_CODE) return WICK_SCRIPT_NO_FRAME;
  if (!wick_open_group(stack)) return WICK_SCRIPT_END;

  if (!is_native && (walk->frame.flags & PHP_ENDS_GROUP)) wick_close_group(stack, 0);
  // These lead to __call, and have the name that was called, which may be any text of the program's.
  if (function[PHP_KIND] & (is_native && function[PHP_CLASS] ? PHP_STANDS_IN | PHP_CLOSURE : PHP_STANDS_IN))
    return WICK_SCRIPT_NO_FRAME;

  walk->file = walk->lines = w->script.position = 0;
  if (!is_native) {
    const __u64 file = wick_at_most(PHP_LAYOUT(w)->file / 8, 30);
    wick_read_memory(WICK_MEMORY(w), function, (file + 2) * sizeof(*function), walk->frame.function);
    walk->file = function[file];
    walk->lines = function[file + 1];
    w->script.position = php_line(w, is_innermost);
  }
  walk->class_name = function[PHP_NAME] && function[PHP_CLASS] ? wick_pointer(w, function[PHP_CLASS] + 8) : 0;
  w->script.hash = wick_mix(~0ULL, walk->lines);
  php_hash_string(w, function[PHP_NAME]);
  php_hash_string(w, walk->class_name);
  php_hash_string(w, walk->file);
  return WICK_SCRIPT_FRAME;
}

WICK_INLINE bool php_put_string(wick_walker* w, __u64 address) {
  return wick_put_text(w, address + 24, address ? wick_pointer(w, address + 16) : 0, 1) || !address;
}

// The first line, the function's name, its class and its file.
WICK_GLOBAL int php_describe(wick_walker* w) {
  if (!w) return 0;
  const struct php_walk* walk = PHP(w);
  wick_put_number(w, (__u32)walk->lines);
  return php_put_string(w, walk->function.words[PHP_NAME]) && php_put_string(w, walk->class_name) &&
         php_put_string(w, walk->file);
}
