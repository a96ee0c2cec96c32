// Reads what a running JVM has made of its file's facts. Plain C, compiled into BPF and user space alike.
#pragma once

#include "bpf/runtimes/engine/interface.h"
#include "bpf/runtimes/hotspot/layout.h"

#define WICK_JVM(w) WICK_AS(struct wick_jvm, (w)->engine.own)

struct wick_jvm_preparation {
  __u64 base;
  __u64 values[WICK_JVM_VARIABLES];  // Eight bytes of each.
  struct wick_jvm_facts facts;
};

#define WICK_JVM_PREPARATION(w) WICK_AS(struct wick_jvm_preparation, (w)->step.own)

static long wick_read_jvm_field(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  const struct wick_jvm_preparation* p = WICK_JVM_PREPARATION(w);
  number = wick_at_most(number, WICK_JVM_FIELDS - 1);
  const __u64 row = p->base + p->facts.table + (__u64)p->facts.rows[number] * WICK_JVM_ROW_BYTES;
  WICK_JVM(w)->at[number] = wick_load(w, row + WICK_JVM_ROW_OFFSET, 2);
  return 0;
}

static long wick_read_jvm_variable(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  struct wick_jvm_preparation* p = WICK_JVM_PREPARATION(w);
  number = wick_at_most(number, WICK_JVM_VARIABLES - 1);
  const __u64 place = p->facts.variables[number];
  p->values[number] = place ? wick_load(w, p->base + place, 8) : 0;
  return 0;
}

// Java 8 has one heap. Later ones have a list, whose length comes first up to its capacity.
static long wick_read_code_heap(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  struct wick_jvm* jvm = WICK_JVM(w);
  __u64 heap = WICK_JVM_PREPARATION(w)->values[WICK_CODE_HEAPS];
  const __u64 count = jvm->build.version == 8 ? 1 : wick_load(w, heap, 4);
  if (number >= count) return 1;
  if (jvm->build.version != 8)
    heap = wick_load(w, wick_load(w, heap + jvm->at[WICK_ARRAY_DATA], 8) + 8 * number, 8);
  struct wick_code_heap* to = &jvm->heaps[wick_at_most(number, WICK_MOST_CODE_HEAPS - 1)];
  const __u64 memory = heap + jvm->at[WICK_HEAP_MEMORY];
  to->low = wick_load(w, memory + jvm->at[WICK_SPACE_LOW], 8);
  to->size = wick_load(w, memory + jvm->at[WICK_SPACE_LIMIT], 8) - to->low;
  to->segments = wick_load(w, heap + jvm->at[WICK_HEAP_SEGMENTS] + jvm->at[WICK_SPACE_LOW], 8);
  jvm->segment_bits = wick_load(w, heap + jvm->at[WICK_HEAP_SEGMENT_BITS], 1) & 15;
  return 0;
}

static inline void wick_note_object_layout(struct wick_jvm* jvm, const __u64* values) {
  jvm->compresses_objects = values[WICK_COMPRESSES_OBJECTS];
  jvm->object_base = values[WICK_OBJECT_BASE];
  jvm->object_shift = values[WICK_OBJECT_SHIFT] & 15;
  jvm->has_colored_pointers = values[WICK_USES_ZGC];
  jvm->collects_concurrently = values[WICK_USES_ZGC] | values[WICK_USES_SHENANDOAH];
  jvm->array_length =
      16 - 4 * ((values[WICK_COMPRESSES_CLASSES] & 1) + (values[WICK_HAS_COMPACT_HEADERS] & 1));
  jvm->array_data = jvm->array_length + (jvm->array_length == 16 && jvm->build.version < 22 ? 8 : 4);
  jvm->thread_name = values[WICK_THREAD_NAME];
  jvm->string_value = values[WICK_STRING_VALUE];
  jvm->string_coder = values[WICK_STRING_CODER];
  jvm->continuation_tail = values[WICK_CONTINUATION_TAIL];
  jvm->chunk_parent = values[WICK_CHUNK_PARENT];
  jvm->chunk_sp = values[WICK_CHUNK_SP];
  jvm->chunk_bottom = values[WICK_CHUNK_BOTTOM];
  jvm->chunk_stack = values[WICK_CHUNK_STACK];
}

WICK_GLOBAL int wick_prepare_jvm(wick_walker* w) {
  if (!w) return 0;
  struct wick_jvm* jvm = WICK_JVM(w);
  const struct wick_jvm_preparation* p = WICK_JVM_PREPARATION(w);
  __builtin_memset(jvm, 0, sizeof(*jvm));
  jvm->build = p->facts.build;
  wick_repeat(WICK_JVM_FIELDS, wick_read_jvm_field, w);
  wick_repeat(WICK_JVM_VARIABLES, wick_read_jvm_variable, w);
  wick_repeat(WICK_MOST_CODE_HEAPS, wick_read_code_heap, w);
  jvm->interpreter = wick_load(w, p->values[WICK_INTERPRETER] + jvm->at[WICK_QUEUE_BUFFER], 8);
  jvm->interpreter_size = wick_load(w, p->values[WICK_INTERPRETER] + jvm->at[WICK_QUEUE_LIMIT], 4);
  jvm->call_stub_return = p->values[WICK_CALL_STUB_RETURN];
  jvm->is_collecting = p->values[WICK_JAVA_HEAP] + jvm->at[WICK_IS_COLLECTING];
  jvm->has_all_scopes = p->values[WICK_HAS_ALL_SCOPES];
  jvm->return_barrier = p->values[WICK_RETURN_BARRIER];
  jvm->continuation_return = p->base + p->facts.variables[WICK_CONTINUATION_RETURN];  // It is set much later.
  jvm->adapter_name = p->base + p->facts.variables[WICK_ADAPTER_NAME];
  wick_note_object_layout(jvm, p->values);
  // These two come last before any Java code runs. Once the interpreter is generated, it gives back the room
  // that is left, except in Java 8.
  const __u32 used = wick_load(w, p->values[WICK_INTERPRETER] + jvm->at[WICK_QUEUE_END], 4);
  return used && (used == jvm->interpreter_size || jvm->build.version == 8) &&
         (jvm->thread_name || !p->facts.variables[WICK_THREAD_NAME]);
}

static inline int hotspot_prepare(wick_walker* w, const struct wick_runtime_facts* facts, __u64 base) {
  struct wick_jvm_preparation* p = WICK_JVM_PREPARATION(w);
  p->base = base;
  __builtin_memcpy(&p->facts, facts->own, sizeof(p->facts));
  return wick_prepare_jvm(w);
}
