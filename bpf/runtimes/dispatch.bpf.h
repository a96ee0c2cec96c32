// Tells which runtime a mapping holds, and has that take the running thread's frames. A walk follows one
// runtime, the first that it meets.
//
// All runtimes' code is loaded at the start. An interpreter keeps its frames on the heap, which no stack copy
// holds, so each sample that came before its walker was verified would lose them for good.
#pragma once

#include "bpf/pool.bpf.h"
#include "bpf/runtime_list.h"
#include "bpf/runtimes/interface.bpf.h"
#include "bpf/stack_memory.bpf.h"

#define SMALLEST_RUNTIME (1 << 20)  // Of its code. That spares most libraries a look.

#define KNOWN_OTHER_FILES 64

// Ids of files that were found to be no runtime, such as libc, which each stack copy would look into again.
__u32 other_files[KNOWN_OTHER_FILES];

static __always_inline void forget_runtime(struct scratch* s) {
  s->runtime.base = 0;
  s->runtime.is_taken = false;
  wick_clear_runtime_stack(&s->taken.stack);
}

// Notes s->mapping if it is the first that holds a runtime, going by its table.
__noinline int detect_by_table(struct scratch* s) {
  if (!s || s->runtime.base || s->mapping.file.state != WICK_TABLE_READY) return 0;
  const struct wick_table* table = &s->mapping.file.table;
#pragma unroll
  for (__u32 i = 0; i < sizeof(s->runtime.parts) / sizeof(*s->runtime.parts); i++) {
    const union wick_rule_words* part = pool_rule(table->start + table->runtime + i * WICK_RULE_WORDS);
    if (!part) return 0;
    s->runtime.parts[i] = *part;
  }
  s->runtime.base = wick_runtime_base(&s->runtime.facts, &s->mapping.range);
  s->runtime.found_at = s->mapping.range.start;
  return 0;
}

// Likewise, going by the process's memory.
__noinline int detect_in_memory(struct scratch* s) {
  if (!s) return 0;
  const __u32 id = s->mapping.file.id;
  __u32* other = &other_files[id % KNOWN_OTHER_FILES];
  if (*other == id || !open_exports(s)) return 0;
  s->runtime.found_at = s->mapping.range.start;
  bool is_unsure = false;
#define DETECT(name, number)                             \
  s->runtime.facts.kind = WICK_FIRST_RUNTIME + (number); \
  if (name##_detect(s)) return 0;                        \
  is_unsure |= s->exports.is_unreadable;
  WICK_BPF_RUNTIMES(DETECT)
  if (!is_unsure) *other = id;
  return 0;
}

// Either of the two. It changes s->range.
static __always_inline void detect_runtime(struct scratch* s) {
  const struct wick_code_mapping* mapping = &s->mapping;
  if (mapping->file.table.runtime) {
    detect_by_table(s);
  } else if (mapping->file.state != WICK_TABLE_READY && !s->runtime.base &&
             mapping->range.end - mapping->range.start >= SMALLEST_RUNTIME) {
    detect_in_memory(s);
  }
}

__noinline int walk_runtime(struct scratch* s) {
  if (!s) return 0;
  s->runtime.is_taken = true;
  s->taken.stack.kind = s->runtime.facts.kind;
#define WALK(name, number) \
  if (s->runtime.facts.kind == WICK_FIRST_RUNTIME + (number)) name##_walk(s);
  WICK_BPF_RUNTIMES(WALK)
  forget_stretch(s);
  return 0;
}

// Once in a walk, after a runtime was found.
static __always_inline void take_runtime_frames(struct scratch* s) {
  if (s->runtime.base && !s->runtime.is_taken) walk_runtime(s);
}

// For a walk that the daemon finishes. Returns whether the ring took what there is to send.
static __always_inline bool send_runtime_frames(struct scratch* s) {
  take_runtime_frames(s);
  if (!s->runtime.is_taken) return true;
  s->taken.type = WICK_RECORD_RUNTIME;
  s->taken.id = s->stack.id;
  const __u64 size = offsetof(struct wick_runtime_record, stack.words) +
                     wick_at_most(s->taken.stack.count, WICK_MAX_RUNTIME_WORDS) * sizeof(__u64);
  return bpf_ringbuf_output(&ring, &s->taken, size, BPF_RB_NO_WAKEUP) == 0;
}
