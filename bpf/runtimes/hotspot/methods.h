// From a method and a place in its bytecodes to a frame. Plain C, compiled into BPF and user space alike.
//
// A description is 0, the first line, and then the texts of the class, the method and the source file. A
// stub's is 0, 0 and its name. A frame's position is its line. But both may lie in a mapped file, whose pages
// the kernel reclaims at will. What cannot be read is described by a wick_jvm_errand.
#pragma once

#include "bpf/runtimes/hotspot/blobs.h"

#define WICK_MOST_LINES 8192
#define WICK_NO_BYTECODE (-1)
#define WICK_IN_STUB (-2)

struct wick_jvm_errand {
  __u64 key;
  __u64 subject;  // A ConstMethod, or a stub's name.
  __s32 bytecodes[2];
  __u64 pid;  // The thread may end before the read.
  struct wick_jvm_shapes shapes;
};

// HotSpot's UNSIGNED5, at the start of `bytes`. Returns its size << 32 | the number. From Java 20 on, no byte
// of it is 0.
WICK_GLOBAL __u64 wick_unsigned5(__u64 bytes, __u64 version) {
  const __u64 excluded = version >= 20;
  const __u64 first_of_several = 192;
  __u32 number = 0;
  __u64 size = 0;
  for (__u64 byte = first_of_several; size < 5 && byte >= first_of_several; size++) {
    byte = bytes >> (8 * size) & 0xff;
    number += (byte - excluded) << (6 * size);
  }
  return size << 32 | number;
}

// Reads one at the cursor, and moves past it.
WICK_INLINE __u32 wick_take_number(wick_walker* w) {
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  const __u64 taken = wick_unsigned5(wick_peek(w, WICK_IN_TABLE, step->cursor), WICK_JVM(w)->build.version);
  step->cursor += taken >> 32;
  return taken;
}

static inline __u32 wick_signed(__u32 number) { return number >> 1 ^ -(number & 1); }

// An entry is one byte with two small steps, or 0xff and two numbers.
static long wick_take_line(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  const __u32 byte = (__u8)wick_peek(w, WICK_IN_TABLE, step->cursor++);
  if (byte == 0) return 1;
  step->bytecode = (__s32)(step->bytecode + (byte == 0xff ? wick_signed(wick_take_number(w)) : byte >> 3));
  step->line = (__s32)(step->line + (byte == 0xff ? wick_signed(wick_take_number(w)) : byte & 7));
  if (number == 0) step->first_line = step->line;
  for (int i = 0; i < 2; i++) {
    if (step->bytecode > step->wanted[i] || step->bytecode < step->best_bytecode[i]) continue;
    step->best_bytecode[i] = step->bytecode;
    step->best_line[i] = step->line;
  }
  return 0;
}

WICK_INLINE __u64 wick_method_word(wick_walker* w, const int field) {
  return wick_peek(w, WICK_IN_METHOD, WICK_JVM_STEP(w)->constant_method + WICK_JVM(w)->at[field]);
}

WICK_INLINE void wick_open_constant_method(wick_walker* w, __u64 constant_method) {
  WICK_JVM_STEP(w)->constant_method = constant_method;
  WICK_JVM_STEP(w)->code_size = (__u16)wick_method_word(w, WICK_CONSTANT_CODE_SIZE);
}

// The calls below are for this method. Returns the address of its bytecodes.
WICK_GLOBAL __u64 wick_open_method(wick_walker* w, __u64 method) {
  if (!w) return 0;
  wick_open_constant_method(w, wick_load(w, method + WICK_JVM(w)->at[WICK_METHOD_CONSTANT], 8));
  return WICK_JVM_STEP(w)->constant_method + WICK_JVM(w)->build.constant_method_size;
}

WICK_INLINE __u64 wick_pool_entry(wick_walker* w, __u64 pool, __u16 index) {
  return wick_load(w, pool + WICK_JVM(w)->build.pool_size + 8ULL * index, 8) & ~1ULL;
}

WICK_GLOBAL int wick_describe_symbol(wick_walker* w, __u64 symbol, bool may_be_empty) {
  if (!w) return 0;
  const __u64 size = (__u16)wick_peek(w, WICK_IN_TABLE, symbol + WICK_JVM(w)->at[WICK_SYMBOL_LENGTH]);
  return size ? wick_describe_bytes(w, symbol + WICK_JVM(w)->at[WICK_SYMBOL_BODY], size, 1) : may_be_empty;
}

// Returns whether it is whole, and so was all that this step has peeked at.
WICK_GLOBAL int wick_describe_method(wick_walker* w) {
  if (!w) return 0;
  const struct wick_jvm* jvm = WICK_JVM(w);
  const __u64 pool = wick_method_word(w, WICK_CONSTANT_POOL);
  const __u64 holder = wick_load(w, pool + jvm->at[WICK_POOL_CLASS], 8);
  wick_begin_description(w);
  wick_describe_number(w, 0);
  wick_describe_number(w, (__u32)WICK_JVM_STEP(w)->first_line);
  if (!wick_describe_symbol(w, wick_load(w, holder + jvm->at[WICK_CLASS_NAME], 8), false) ||
      !wick_describe_symbol(w, wick_pool_entry(w, pool, wick_method_word(w, WICK_CONSTANT_NAME)), false))
    return 0;
  const __u16 file =
      wick_peek(w, WICK_IN_TABLE, (jvm->build.version <= 11 ? holder : pool) + jvm->at[WICK_SOURCE_FILE]);
  return (!file || wick_describe_symbol(w, wick_pool_entry(w, pool, file), true)) && !w->step.has_missed;
}

// The frame is at one of two bytecodes, or between them. It has a line only if they agree.
WICK_GLOBAL __u32 wick_find_line(wick_walker* w, int bytecode, int other_bytecode) {
  if (!w) return 0;
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  step->cursor = step->constant_method + WICK_JVM(w)->build.constant_method_size + step->code_size;
  step->bytecode = step->line = step->first_line = 0;
  step->wanted[0] = bytecode;
  step->wanted[1] = other_bytecode;
  step->best_bytecode[0] = step->best_bytecode[1] = step->best_line[0] = step->best_line[1] = 0;
  const bool has_lines = wick_method_word(w, WICK_CONSTANT_FLAGS) & 1;
  if (has_lines) wick_repeat(WICK_MOST_LINES, wick_take_line, w);
  return step->best_line[0] == step->best_line[1] ? (__u16)step->best_line[0] : 0;
}

// The daemon's read brings the pages back, so the next sample does without one.
WICK_GLOBAL int wick_describe_errand(wick_walker* w, __u64 subject, int bytecode, int other_bytecode) {
  if (!w) return 0;
  struct wick_jvm_errand* errand = WICK_AS(struct wick_jvm_errand, w->step.description.words);
  const __u64 bytecodes = (__u64)(__u32)bytecode << 32 | (__u32)other_bytecode;
  errand->key = wick_mix(wick_mix(w->engine.mark, subject), bytecodes) | 1;
  errand->subject = subject;
  errand->pid = w->engine.pid;
  errand->bytecodes[0] = bytecode;
  errand->bytecodes[1] = other_bytecode;
  errand->shapes = *WICK_AS(struct wick_jvm_shapes, w->engine.own);
  w->step.description.size = sizeof(*errand);
  wick_spoil_site(w);
  return 0;
}

WICK_INLINE int wick_add_method(wick_walker* w, int bytecode, int other_bytecode) {
  if (!WICK_JVM_STEP(w)->constant_method) return wick_add_unknown_frame(w);
  const __u32 line = wick_find_line(w, bytecode, other_bytecode);
  if (!wick_describe_method(w))
    wick_describe_errand(w, WICK_JVM_STEP(w)->constant_method, bytecode, other_bytecode);
  return wick_add_described_frame(w, line);
}

// A method's memory may be used again once its class is unloaded. A symbol begins with a random number, and
// with a count of its uses, which merely gives a method several keys.
WICK_GLOBAL __u64 wick_key_of_method(wick_walker* w) {
  if (!w) return 0;
  const struct wick_jvm* jvm = WICK_JVM(w);
  const __u64 pool = wick_method_word(w, WICK_CONSTANT_POOL);
  const __u64 holder =
      wick_load(w, wick_load(w, pool + jvm->at[WICK_POOL_CLASS], 8) + jvm->at[WICK_CLASS_NAME], 8);
  const __u64 sizes = wick_method_word(w, WICK_CONSTANT_CODE_SIZE);
  const __u64 name = wick_pool_entry(w, pool, wick_method_word(w, WICK_CONSTANT_NAME));
  const __u64 key =
      wick_mix(wick_mix(wick_mix(wick_mix(0, WICK_JVM_STEP(w)->constant_method), sizes), holder), name);
  return wick_mix(wick_mix(key, wick_load(w, holder, 8)), wick_load(w, name, 8));
}

WICK_INLINE int wick_describe_stub(wick_walker* w, __u64 name) {
  const __u64 longest = 64;
  wick_begin_description(w);
  wick_describe_number(w, 0);
  wick_describe_number(w, 0);
  return wick_describe_bytes(w, name, longest, 1);
}

WICK_GLOBAL int wick_add_stub(wick_walker* w) {
  if (!w) return 0;
  const __u64 name = wick_blob_word(w, WICK_BLOB_NAME);
  if (wick_recall_site(w, name)) return 0;
  wick_begin_site(w);
  if (!wick_describe_stub(w, name)) wick_describe_errand(w, name, WICK_IN_STUB, WICK_IN_STUB);
  wick_add_described_frame(w, 0);
  return wick_remember_site(w, name);
}
