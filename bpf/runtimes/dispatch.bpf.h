// Tells which runtime a mapping holds, and has an interpreter take the running thread's frames. A walk
// follows one interpreter, the first that it meets.
//
// All runtimes' code is loaded at the start. An interpreter keeps its frames on the heap, which no stack copy
// holds, so each sample that came before its walker was verified would lose them for good.
#pragma once

#include "bpf/pool.bpf.h"
#include "bpf/runtimes/interpreter/walk.bpf.h"

#define SMALLEST_RUNTIME (1 << 20)  // Of its code. That spares most libraries a look.

#define KNOWN_OTHER_FILES 64

// Ids of files that were found to be no runtime, such as libc, which each stack copy would look into again.
__u32 other_files[KNOWN_OTHER_FILES];

static __always_inline void forget_runtime(struct scratch* s) {
  s->runtime.base = 0;
  s->runtime.is_taken = s->runtime.may_search = s->runtime.is_leaf_generated = s->runtime.may_have_engine =
      false;
  s->runtime.engine_at = 0;
  wick_clear_runtime_stack(&s->taken.stack);
}

// Copies the first so many parts of the facts in the file of s->mapping.
static __always_inline bool read_facts(struct scratch* s, union wick_rule_words* to, const __u32 parts) {
  const struct wick_table* table = &s->mapping.file.table;
#pragma unroll
  for (__u32 i = 0; i < parts; i++) {
    const union wick_rule_words* part = pool_rule(table->start + table->runtime + i * WICK_RULE_WORDS);
    if (!part) return false;
    to[i] = *part;
  }
  return true;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): it continues an expression.
#define IS_ENGINE(name, number) || kind == WICK_FIRST_RUNTIME + (number)
static __always_inline bool is_engine(__u32 kind) { return false WICK_BPF_ENGINES(IS_ENGINE); }

// Notes s->mapping if it holds an engine or the first interpreter, going by its table.
__noinline int detect_by_table(struct scratch* s) {
  if (!s) return 0;
  const struct wick_table* table = &s->mapping.file.table;
  const struct wick_runtime_facts* head = (const void*)pool_rule(table->start + table->runtime);
  if (!head) return 0;
  const __u64 base = wick_runtime_base(head, &s->mapping.range);
  if (is_engine(head->kind)) {
    s->runtime.may_have_engine = true;
    if (base) s->runtime.engine_at = s->mapping.range.start;
  } else if (!s->runtime.base && !head->unknown_version &&
             read_facts(s, s->runtime.parts, sizeof(s->runtime.parts) / sizeof(*s->runtime.parts))) {
    s->runtime.base = base;
    s->runtime.code = s->mapping.range;
  }
  return 0;
}

// Likewise, going by the process's memory.
__noinline int detect_in_memory(struct scratch* s) {
  if (!s) return 0;
  const __u32 id = s->mapping.file.id;
  __u32* other = &other_files[id % KNOWN_OTHER_FILES];
  if (*other == id || !open_exports(s)) return 0;
  struct wick_interpreter_facts* facts = &s->runtime.facts;
  __builtin_memset(facts, 0, sizeof(*facts));
  enum wick_verdict verdict = WICK_OTHER_FILE;
#define DETECT(name, number)                     \
  if (verdict == WICK_OTHER_FILE) {              \
    facts->kind = WICK_FIRST_RUNTIME + (number); \
    verdict = name##_detect(s);                  \
  }
  WICK_BPF_INTERPRETERS(DETECT)
  if (s->exports.is_unreadable) return 0;
  if (verdict == WICK_OTHER_FILE) {
    *other = id;
  } else if (verdict == WICK_NOT_STARTED) {
    s->runtime.is_taken = true;
    s->taken.stack.kind = facts->kind;
  } else if (!facts->unknown_version) {
    s->runtime.base = wick_base_of(s);
    s->runtime.code = s->mapping.range;
  }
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
