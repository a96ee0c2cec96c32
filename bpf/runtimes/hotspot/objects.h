// The little that is read from the Java heap: a thread's name, and the frames that a virtual thread has left
// there. Plain C, compiled into BPF and user space alike.
#pragma once

#include "bpf/runtimes/hotspot/blobs.h"

enum wick_jvm_note {
  WICK_HAS_THREAD_NAME,
  WICK_CONTINUATION_ENTRY,  // The stack pointer of the frame that has mounted the virtual thread.
  WICK_CHUNK,
  WICK_CHUNK_END,  // Of its frames. 0 unless the walk is in a chunk.
};

// Generational ZGC keeps a colour in the low bits. On x86-64 that also says how many those are.
static inline __u64 wick_uncolored(const struct wick_jvm* jvm, __u64 pointer) {
  if (!jvm->has_colored_pointers || pointer >> 48 == 0) return pointer;
#ifdef WICK_ARM64
  return pointer >> 16;
#else
  const __u64 remapped = pointer >> 12 & 15;
  return pointer >> (13 + (remapped >> 1) - (remapped >> 3)) % 64;
#endif
}

WICK_GLOBAL __u64 wick_object_in(wick_walker* w, __u64 field) {
  if (!w) return 0;
  const struct wick_jvm* jvm = WICK_JVM(w);
  if (!jvm->compresses_objects) return wick_uncolored(jvm, wick_load(w, field, 8));
  const __u64 compressed = wick_load(w, field, 4);
  return compressed ? jvm->object_base + (compressed << (jvm->object_shift & 15)) : 0;
}

// While a collector moves objects, a pointer may lead to any text of the program. A name must then begin as
// the kernel's does.
WICK_GLOBAL int wick_take_thread_name(wick_walker* w, __u64 thread) {
  if (!w || !WICK_JVM(w)->thread_name || w->engine.notes[WICK_HAS_THREAD_NAME]++) return 0;
  const struct wick_jvm* jvm = WICK_JVM(w);
  const bool was_moving = jvm->collects_concurrently || wick_load(w, jvm->is_collecting, 1);
  __u64 object = wick_load(w, thread + jvm->at[WICK_THREAD_OBJECT], 8);
  if (jvm->build.version > 11) object = wick_uncolored(jvm, wick_load(w, object, 8));
  const __u64 string = wick_object_in(w, object + jvm->thread_name);
  const __u64 array = wick_object_in(w, string + jvm->string_value);
  const __u64 length = wick_load(w, array + jvm->array_length, 4);
  const bool has_chars = !jvm->string_coder;
  const __u64 width = has_chars || wick_load(w, string + jvm->string_coder, 1) ? 2 : 1;
  const __u64 longest = 256 * width;
  wick_begin_description(w);
  if (!length ||
      !wick_describe_bytes(w, array + jvm->array_data, wick_at_most(length << has_chars, longest), width))
    return 0;
  const bool is_moving = was_moving || wick_load(w, jvm->is_collecting, 1);
  return (!is_moving || w->step.description.words[1] == w->engine.thread[0]) && wick_name_thread(w);
}

// A saved frame pointer in a chunk counts words from its own place, if its frame is an interpreted one.
WICK_GLOBAL int wick_leave_in_chunk(wick_walker* w, __u64 record, __u64 sp) {
  if (!w) return WICK_END_GENERATED_CODE;
  return wick_leave_to(w, wick_stack_word(w, record + 8), sp, record + 8 * wick_stack_word(w, record));
}

// A virtual thread that resumes gets only its innermost frames back. The others stay in a list of chunks,
// and after the last of those comes the frame that has mounted it.
WICK_GLOBAL int wick_enter_chunk(wick_walker* w, __u64 chunk) {
  if (!w) return WICK_END_GENERATED_CODE;
  const struct wick_jvm* jvm = WICK_JVM(w);
  __u64* notes = w->engine.notes;
  const bool is_empty = wick_load(w, chunk + jvm->chunk_sp, 4) >= wick_load(w, chunk + jvm->chunk_bottom, 4);
  if (chunk && is_empty) chunk = wick_object_in(w, chunk + jvm->chunk_parent);
  notes[WICK_CHUNK] = chunk;
  notes[WICK_CHUNK_END] = 0;
  if (!chunk)
    return wick_leave_to(w, wick_load(w, jvm->continuation_return, 8), notes[WICK_CONTINUATION_ENTRY], 0);
  const __u64 sp = chunk + jvm->chunk_stack + 8 * wick_load(w, chunk + jvm->chunk_sp, 4);
  notes[WICK_CHUNK_END] = chunk + jvm->chunk_stack + 8 * wick_load(w, chunk + jvm->chunk_bottom, 4);
  return wick_leave_in_chunk(w, sp - 16, sp);
}

WICK_INLINE int wick_leave_chunk(wick_walker* w) {
  return wick_enter_chunk(w, wick_object_in(w, w->engine.notes[WICK_CHUNK] + WICK_JVM(w)->chunk_parent));
}

// The frame that has mounted it has the continuation in its third word. Arguments may lie before that frame.
static long wick_try_continuation_entry(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  const __u64 entry = w->step.sp + 16 * number;
  if (!wick_code_heap_of(
          w, wick_without_signature(w, wick_stack_word(w, entry + WICK_JVM_STEP(w)->frame_bytes - 8))))
    return 0;
  w->engine.notes[WICK_CONTINUATION_ENTRY] = entry;
  return 1;
}

WICK_GLOBAL int wick_pass_return_barrier(wick_walker* w) {
  if (!w || !wick_find_blob(w, wick_load(w, WICK_JVM(w)->continuation_return, 8)))
    return WICK_END_GENERATED_CODE;
  __u64* entry = &w->engine.notes[WICK_CONTINUATION_ENTRY];
  *entry = 0;
  wick_repeat(32, wick_try_continuation_entry, w);
  const __u64 continuation = wick_stack_word(w, *entry + 16);
  const __u64 chunk = wick_object_in(w, continuation + WICK_JVM(w)->continuation_tail);
  return chunk ? wick_enter_chunk(w, chunk) : WICK_END_GENERATED_CODE;
}
