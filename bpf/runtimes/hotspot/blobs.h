// From an address to the piece of the code cache that holds it, a blob. Plain C, compiled into BPF and user
// space alike.
#pragma once

#include "bpf/runtimes/hotspot/prepare.h"

#define WICK_MOST_SCOPES 64
#define WICK_MOST_SEGMENT_STEPS 512

enum wick_jvm_stream { WICK_IN_BLOB, WICK_IN_METHOD, WICK_IN_TABLE, WICK_IN_CODE };

// The methods that are inlined into one another at a pc, the innermost first. Each is its number in the
// blob's metadata << 16 | 1 more than its bytecode's index.
struct wick_scopes {
  __u32 depth;
  __u32 calls[WICK_MOST_SCOPES];
};

struct wick_jvm_step {
  __u64 blob;
  __u64 blob_size;
  __u64 frame_bytes;
  __u64 is_method;
  __u64 segments;
  __u64 segment;

  // A search for the caller.
  __u64 slot;
  __u64 saved_fp;
  __u64 return_address;

  // A search for scopes.
  __u64 code;
  __u64 table;
  __u64 rows;
  __u64 around[2];  // The rows after the pc and before it.
  __u64 low;
  __u64 high;
  __u64 offset;
  __u64 scopes_data;
  __u64 metadata;
  __u64 root_method;
  __u32 next_scope;
  __u32 which;
  __u32 shared;      // So many of the outermost methods are sure.
  __u32 other_call;  // Where else the innermost of them may be.
  struct wick_scopes scopes[2];

  // A search for lines.
  __u64 constant_method;
  __u64 code_size;
  __u64 cursor;
  __s32 bytecode;
  __s32 line;
  __s32 first_line;
  __s32 wanted[2];
  __s32 best_bytecode[2];
  __s32 best_line[2];
};

#define WICK_JVM_STEP(w) WICK_AS(struct wick_jvm_step, (w)->step.own)

WICK_INLINE __u64 wick_blob_word(wick_walker* w, const int field) {
  return wick_peek(w, WICK_IN_BLOB, WICK_JVM_STEP(w)->blob + WICK_JVM(w)->at[field]);
}

// For a field that is an offset from `base`.
WICK_INLINE __u64 wick_blob_offset(wick_walker* w, const int field, __u64 base) {
  return base + (__s32)wick_blob_word(w, field);
}

// For a field that is a pointer from Java 11 to 21, and else an offset in the blob.
WICK_GLOBAL __u64 wick_blob_place(wick_walker* w, __u64 field_offset) {
  if (!w) return 0;
  const __u64 blob = WICK_JVM_STEP(w)->blob;
  const __u64 value = wick_peek(w, WICK_IN_BLOB, blob + field_offset);
  const __u16 version = WICK_JVM(w)->build.version;
  return version > 8 && version < 25 ? value : blob + (__s32)value;
}

#define WICK_BLOB_PLACE(w, field) wick_blob_place(w, WICK_JVM(w)->at[field])

static inline bool wick_is_in_interpreter(wick_walker* w, __u64 address) {
  return address - WICK_JVM(w)->interpreter < WICK_JVM(w)->interpreter_size;
}

// 1 more than the number of the heap that holds the address, or 0.
WICK_GLOBAL int wick_code_heap_of(wick_walker* w, __u64 address) {
  if (!w) return 0;
  for (int i = 0; i < WICK_MOST_CODE_HEAPS; i++) {
    if (address - WICK_JVM(w)->heaps[i].low < WICK_JVM(w)->heaps[i].size) return i + 1;
  }
  return 0;
}

// A segment's byte says how far to go back towards the first of its block.
static long wick_step_back_segments(__u64 number, wick_walker** walker) {
  (void)number;
  struct wick_jvm_step* step = WICK_JVM_STEP(*walker);
  const __u64 distance = wick_load(*walker, step->segments + step->segment, 1);
  if (distance == 0xff) step->segments = 0;  // It is free.
  step->segment -= distance;
  return distance == 0 || distance == 0xff;
}

// Returns whether there is one.
WICK_GLOBAL int wick_find_blob(wick_walker* w, __u64 address) {
  const __u32 number = wick_code_heap_of(w, address);
  if (!w || !number) return 0;
  const struct wick_jvm* jvm = WICK_JVM(w);
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  const struct wick_code_heap* heap = &jvm->heaps[wick_at_most(number - 1, WICK_MOST_CODE_HEAPS - 1)];
  step->blob = heap->low + jvm->build.block_size;
  step->segments = heap->segments;
  step->segment = (address - heap->low) >> (jvm->segment_bits & 15);
  wick_repeat(WICK_MOST_SEGMENT_STEPS, wick_step_back_segments, w);
  step->blob += step->segment << (jvm->segment_bits & 15);
  step->blob_size = (__u32)wick_blob_word(w, WICK_BLOB_SIZE);
  const __s32 words = (__s32)wick_blob_word(w, WICK_BLOB_FRAME_SIZE);
  step->frame_bytes = words > 0 && words < WICK_LARGEST_FRAME / 8 ? 8ULL * words : 0;
  step->is_method = (__u16)wick_blob_word(w, WICK_BLOB_HEADER_SIZE) > jvm->at[WICK_NMETHOD_COMPILE_ID];
  return step->segments && address - step->blob < step->blob_size;
}
