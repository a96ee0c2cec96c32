// What an interpreter NAME defines for its walk, and what it may use. Plain C, compiled into BPF and user
// space alike: the kernel side walks a running thread, and the daemon one that is still waiting.
//
//   int NAME_begin(wick_walker* w)
//     Moves to the thread's innermost frame. Returns whether there is one.
//   int NAME_step(wick_walker* w)
//     Moves on, and opens and closes the groups of w->taken.stack. Returns a wick_script_step.
//   int NAME_describe(wick_walker* w)
//     Puts what is needed to name the last step's frame. Returns whether that could be read.
//
// All are WICK_GLOBAL. The first may nest two more calls and the others one, where a loop's callback counts.
// Their state is in w->script.own. The process's memory may hold anything, and may change under them.
#pragma once

#include "bpf/unwind/walker.h"

enum wick_script_step {
  WICK_SCRIPT_END,
  WICK_SCRIPT_NO_FRAME,
  // w->script.hash stands for the frame's function, and w->script.position for the place in it. A function
  // is described once for each hash, so that must differ where memory is used again for another.
  WICK_SCRIPT_FRAME,
};

// ---- Reading

// Returns whether it could be read, and else leaves zeros.
#define WICK_COPY(w, to, address) wick_read_memory(WICK_MEMORY(w), &(to), sizeof(to), address)

// Of 1, 2, 4 or 8 bytes. 0 if they cannot be read.
WICK_INLINE __u64 wick_field(wick_walker* w, __u64 address, const __u32 size) {
  w->script.word = 0;
  wick_read_memory(WICK_MEMORY(w), &w->script.word, size, address);
  return w->script.word;
}

WICK_INLINE __u64 wick_pointer(wick_walker* w, __u64 address) { return wick_field(w, address, 8); }

// Spares a search most of the reads that would fault.
WICK_INLINE bool wick_may_point(__u64 word) { return word % 8 == 0 && word >> 16 != 0 && word >> 48 == 0; }

// For a hint that is a multiple of 8 once it is found. Until then it counts the searches, which become rare.
WICK_INLINE bool wick_is_search_due(__u64* hint) {
  if (*hint != 0 && *hint % 8 == 0) return false;
  const __u64 searches = *hint / 8;
  *hint = 8 * (searches + 1) + 1;
  return searches < 32 || searches % 8 == 0;
}

// A stripped file does not say where its thread-local variables are, and each C library lays them out in its
// own way. But those of a file that was loaded at the start, and glibc's thread-specific data, lie around the
// thread pointer, at the same place in all threads. These are the places to try, the nearest first.
#define WICK_THREAD_LOCAL_PLACES 2048
WICK_INLINE __u64 wick_thread_local_place(__u64 number) {
  const __u64 distance = (number / 2 + 1) * 8;
  return number % 2 ? distance : -distance;
}

// What the place with this number holds. A read that faults is slow, so it ends the search on its side.
WICK_INLINE __u64 wick_try_thread_local(wick_walker* w, __u64 number) {
  struct wick_script_walk* script = &w->script;
  if (number == 0) script->ended_sides = 0;
  if (script->ended_sides >> number % 2 & 1) return 0;
  if (!WICK_COPY(w, script->word, script->thread_pointer + wick_thread_local_place(number)))
    script->ended_sides |= 1 << number % 2;
  return script->word;
}

// 0 while the place is not found.
WICK_INLINE __u64 wick_thread_local(wick_walker* w, __u64 place) {
  return place % 8 == 0 ? wick_pointer(w, w->script.thread_pointer + place) : 0;
}

// Adds a path to w->script.hash. Paths that differ nearly always do so in their size or near their end.
WICK_GLOBAL int wick_hash_path(wick_walker* w, __u64 address, __u64 size) {
  if (!w) return 0;
  __u64* end = w->script.end_of_path;
  const __u64 taken = wick_at_most(size, sizeof(w->script.end_of_path));
  __builtin_memset(end, 0, sizeof(w->script.end_of_path));
  wick_read_memory(WICK_MEMORY(w), end, taken, address + size - taken);
  __u64 hash = wick_mix(w->script.hash, size);
  for (int i = 0; i < 4; i++) hash = wick_mix(hash, end[i]);
  w->script.hash = hash;
  return 0;
}

// ---- Describing, in the form of a wick_description

#define WICK_LONGEST_TABLE 8192

WICK_INLINE __u64* wick_next_put(wick_walker* w, const __u64 most) {
  struct wick_code_record* record = &w->script.record;
  const __u64 room = sizeof(record->description) - most - 2 * sizeof(__u64);
  return (__u64*)&record->description[wick_at_most(record->size, room) & -sizeof(__u64)];
}

WICK_INLINE void wick_put_number(wick_walker* w, __u64 number) {
  *wick_next_put(w, 0) = number;
  w->script.record.size += sizeof(number);
}

WICK_INLINE int wick_put_bytes(wick_walker* w, __u64 address, __u64 size, __u64 width, const __u64 most) {
  __u64* text = wick_next_put(w, most);
  size = wick_at_most(size, most);
  if (!wick_read_memory(WICK_MEMORY(w), &text[1], size, address)) size = 0;
  text[0] = size | width << 32;
  w->script.record.size += 8 + (size + 7) / 8 * 8;
  return size != 0;
}

// `width` is the size of a character. Returns whether it is not empty, as it is if it cannot be read.
WICK_GLOBAL int wick_put_text(wick_walker* w, __u64 address, __u64 size, __u64 width) {
  return w && wick_put_bytes(w, address, size, width, WICK_MAX_TEXT);
}

// Of a text that ends in a zero.
WICK_INLINE __u64 wick_size_of_c_text(wick_walker* w, __u64 address) {
#ifdef __bpf__
  const long size = bpf_probe_read_user_str(wick_next_put(w, WICK_MAX_TEXT), WICK_MAX_TEXT, (void*)address);
  return size > 0 ? size - 1 : 0;
#else
  __u64 size = 0;
  while (size < WICK_MAX_TEXT - 1 && wick_field(w, address + size, 1) != 0) size++;
  return size;
#endif
}

// There is room for one, after two texts and two numbers.
WICK_GLOBAL int wick_put_table(wick_walker* w, __u64 address, __u64 size) {
  return w && wick_put_bytes(w, address, size, 1, WICK_LONGEST_TABLE);
}

// ---- For the side that calls it

// For one that is empty. `code` is the mapping of the interpreter's own code.
static inline void wick_begin_script_stack(struct wick_runtime_stack* stack,
                                           const struct wick_interpreter_facts* facts,
                                           const struct wick_mapping* code) {
  stack->kind = facts->kind;
  stack->evaluator = facts->evaluator;
  stack->code_start = code->start;
  stack->code_end = code->end;
  stack->first_code_frame = wick_frame(code, code->start);
}

// Groups without anchors are left alone until the native walk has ended.
static inline void wick_end_script_stack(struct wick_runtime_stack* stack) {
  if (stack->evaluator.flags & WICK_GROUP_FOR_EACH_CALL) stack->woven = stack->count;
}
