// From a pc in a compiled method to the methods that run there. Plain C, compiled into BPF and user space
// alike.
//
// A sorted table leads from the ends of instructions to chains of scopes. Unless the JVM has
// DebugNonSafepoints, it lists little more than calls. But most checks, as of an index or a type, branch to a
// call that deals with their failure, and so have a chain too. Code between two such places may belong to
// either, or to neither, so its frame gets only the methods that both share.
#pragma once

#include "bpf/runtimes/hotspot/methods.h"

// In bytes of code.
#define WICK_FARTHEST_CHECK 256
#define WICK_LONGEST_FAILURE 128

#define WICK_PC_ROW_BYTES 16  // The offset of a pc, and then that of its scope.

WICK_INLINE __u64 wick_pc_row(wick_walker* w, __u64 number) {
  return wick_peek(w, WICK_IN_TABLE, WICK_JVM_STEP(w)->table + number * WICK_PC_ROW_BYTES);
}

static long wick_halve_pc_rows(__u64 number, wick_walker** walker) {
  (void)number;
  struct wick_jvm_step* step = WICK_JVM_STEP(*walker);
  if (step->low >= step->high) return 1;
  const __u64 middle = (step->low + step->high) / 2;
  if ((__s32)wick_pc_row(*walker, middle) < (__s64)step->offset) {
    step->low = middle + 1;
  } else {
    step->high = middle;
  }
  return 0;
}

// The first row at or after an offset.
WICK_INLINE __u64 wick_find_pc_row(wick_walker* w, __u64 offset) {
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  step->offset = offset;
  step->low = 0;
  step->high = step->rows;
  wick_repeat(32, wick_halve_pc_rows, w);
  return step->low;
}

// A failure's call lies apart, not between the two rows around the pc.
static long wick_try_branch(__u64 number, wick_walker** walker) {
  (void)number;
  struct wick_jvm_step* step = WICK_JVM_STEP(*walker);
  step->offset =
      wick_target_of_branch(wick_peek(*walker, WICK_IN_CODE, step->code + step->cursor), step->cursor);
  const __s64 target = (__s64)step->offset;
  if (target > 0 && step->offset < step->blob_size &&
      (target >= (__s32)step->around[0] || target < (__s32)step->around[1]))
    return 1;
  step->offset = 0;
  step->cursor += step->high;
  return 0;
}

// The scope of the nearest check between the pc and the row after it (side 0) or before it, or else that of
// this row.
WICK_GLOBAL __u32 wick_nearest_scope(wick_walker* w, __u32 side) {
  if (!w) return 0;
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  const __u64 end = step->around[side & 1];
  const __s64 distance = (__s32)end - (__s64)(w->step.pc - step->code);
  step->high = side ? -WICK_INSTRUCTION_ALIGNMENT : WICK_INSTRUCTION_ALIGNMENT;
  step->cursor = (w->step.pc & -WICK_INSTRUCTION_ALIGNMENT) - step->code + (side ? step->high : 0);
  step->offset = 0;
  wick_repeat(wick_at_most(side ? -distance : distance, WICK_FARTHEST_CHECK) / WICK_INSTRUCTION_ALIGNMENT,
              wick_try_branch, w);
  if (!step->offset) return end >> 32;
  const __u64 row = wick_pc_row(w, wick_find_pc_row(w, step->offset + 1));
  return ((__u32)row - step->offset < WICK_LONGEST_FAILURE ? row : end) >> 32;
}

static long wick_take_scope(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  if (!step->next_scope) return 1;
  step->cursor = step->scopes_data + step->next_scope;
  step->next_scope = wick_take_number(w);
  const __u32 method = wick_take_number(w);
  const __u32 call = method << 16 | (__u16)wick_take_number(w);
  struct wick_scopes* scopes = &step->scopes[step->which & 1];
  scopes->calls[number % WICK_MOST_SCOPES] = call;
  scopes->depth = number + 1;
  return 0;
}

// A chain that is too long is left empty.
WICK_GLOBAL int wick_take_scopes(wick_walker* w, __u32 which, __u32 first) {
  if (!w) return 0;
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  step->which = which;
  step->next_scope = first;
  step->scopes[which & 1].depth = 0;
  wick_repeat(WICK_MOST_SCOPES, wick_take_scope, w);
  if (step->next_scope) step->scopes[which & 1].depth = 0;
  return 0;
}

// Counted from the outermost.
static inline __u32 wick_call_at(const struct wick_scopes* scopes, __u64 level) {
  return scopes->calls[(scopes->depth - 1 - level) % WICK_MOST_SCOPES];
}

static long wick_compare_scopes(__u64 level, wick_walker** walker) {
  struct wick_jvm_step* step = WICK_JVM_STEP(*walker);
  if (level >= step->scopes[1].depth) return 1;
  const __u32 next = wick_call_at(&step->scopes[0], level);
  const __u32 previous = wick_call_at(&step->scopes[1], level);
  if (next >> 16 != previous >> 16) return 1;
  step->shared = level + 1;
  step->other_call = previous;
  return next != previous;
}

// Notes where the method's tables are, and returns how many rows of pcs it has.
WICK_GLOBAL __u64 wick_open_scopes(wick_walker* w) {
  if (!w) return 0;
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  __u64 data = step->blob;
  if (WICK_JVM(w)->build.version >= 25) {
    data = wick_blob_word(w, WICK_NMETHOD_IMMUTABLE_DATA);
    step->scopes_data = wick_blob_offset(w, WICK_NMETHOD_SCOPES, data);
    step->metadata =
        wick_blob_offset(w, WICK_BLOB_RELOCATION_SIZE, wick_blob_word(w, WICK_BLOB_MUTABLE_DATA));
  } else {
    step->scopes_data = WICK_BLOB_PLACE(w, WICK_NMETHOD_SCOPES);
    step->metadata = wick_blob_offset(w, WICK_NMETHOD_METADATA, data);
  }
  step->root_method = wick_blob_word(w, WICK_NMETHOD_METHOD);
  step->table = wick_blob_offset(w, WICK_NMETHOD_PCS, data);
  return (__u32)(wick_blob_offset(w, WICK_NMETHOD_PCS_END, data) - step->table) / WICK_PC_ROW_BYTES;
}

// Sets step->shared, for the first of step->scopes.
WICK_GLOBAL int wick_find_scopes(wick_walker* w) {
  if (!w) return 0;
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  step->rows = wick_open_scopes(w);
  step->code = WICK_BLOB_PLACE(w, WICK_BLOB_CODE);
  step->shared = 0;
  const __u64 number = wick_find_pc_row(w, w->step.pc + 1 - step->code);
  if (number == 0 || number >= step->rows) return 0;
  const __u64 next = wick_pc_row(w, number);
  const bool is_exact =
      WICK_JVM(w)->has_all_scopes || (!w->step.is_interrupted && (__u32)next == step->offset);
  step->around[0] = next;
  step->around[1] = wick_pc_row(w, number - 1);
  wick_take_scopes(w, 0, is_exact ? next >> 32 : wick_nearest_scope(w, 0));
  wick_take_scopes(w, 1, is_exact ? next >> 32 : wick_nearest_scope(w, 1));
  wick_repeat(step->scopes[0].depth, wick_compare_scopes, w);
  return 0;
}

static inline int wick_bytecode_of(__u32 call) { return (__u16)call ? (__u16)call - 1 : 0; }

static long wick_add_scope(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  const struct wick_jvm_step* step = WICK_JVM_STEP(w);
  const __u32 call = wick_call_at(&step->scopes[0], step->shared - 1 - number);
  wick_open_method(w, wick_load(w, step->metadata + 8ULL * (call >> 16) - 8, 8));
  wick_add_method(w, wick_bytecode_of(call), wick_bytecode_of(number == 0 ? step->other_call : call));
  return 0;
}

// No two compilations have the same id.
WICK_GLOBAL int wick_add_compiled_frames(wick_walker* w) {
  if (!w) return 0;
  const struct wick_jvm_step* step = WICK_JVM_STEP(w);
  const __u64 id = (__u32)wick_blob_word(w, WICK_NMETHOD_COMPILE_ID);
  const __u64 key = wick_mix(wick_mix(wick_mix(0, step->blob), id << 1 | w->step.is_interrupted), w->step.pc);
  if (wick_recall_site(w, key)) return 0;
  wick_begin_site(w);
  wick_find_scopes(w);
  if (step->shared) {
    wick_repeat(step->shared, wick_add_scope, w);
  } else {
    wick_open_method(w, step->root_method);
    wick_add_method(w, WICK_NO_BYTECODE, WICK_NO_BYTECODE);
  }
  return wick_remember_site(w, key);
}
