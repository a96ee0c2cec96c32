// Tells whether a mapping holds a Python interpreter, and where that keeps its frames.
#pragma once

#include "bpf/exports.bpf.h"
#include "bpf/pool.bpf.h"
#include "bpf/python/versions.h"

#define SMALLEST_INTERPRETER (1 << 20)  // Of its code. That spares most libraries a look.

#define KNOWN_OTHER_FILES 64

// Ids of files that were found to be no interpreter, such as libc, which each stack copy would look into
// again.
__u32 other_files[KNOWN_OTHER_FILES];

// Notes s->mapping if it is the first that holds an interpreter, going by its table.
__noinline int look_for_python(struct scratch* s) {
  if (!s || s->python.base || s->mapping.file.state != WICK_TABLE_READY) return 0;
  const struct wick_table* table = &s->mapping.file.table;
#pragma unroll
  for (__u32 i = 0; i < WICK_PYTHON_LAYOUT_WORDS; i++) {
    const __u32* word = wick_pool_at(NULL, table->start + table->python + i);
    if (!word) return 0;
    s->python.walk.layout_words[i] = *word;
  }
  s->python.base = wick_python_base(&s->python.walk.layout, &s->mapping.range);
  s->python.found_at = s->mapping.range.start;
  return 0;
}

__noinline int make_python_layout(struct scratch* s, __u64 minor) {
  return s && wick_make_python_layout(&s->python.walk.layout, minor, s->python.taken.stack.words);
}

// Likewise, going by the process's memory. The value of Py_Version may be in a page that was never touched,
// so 3.11 and 3.12 are told by a function that changed its name.
__noinline int look_for_python_in_memory(struct scratch* s) {
  if (!s) return 0;
  const __u32 id = s->mapping.file.id;
  __u32* other = &other_files[id % KNOWN_OTHER_FILES];
  if (*other == id || !open_exports(s)) return 0;
  if (!FIND_EXPORT(s, "_PyEval_EvalFrameDefault")) {
    if (!s->exports.is_unreadable) *other = id;
    return 0;
  }
  if (!FIND_EXPORT(s, "Py_Version") || !FIND_EXPORT(s, "_PyRuntime")) return 0;
  struct python_scratch* python = &s->python;
  const __u64 runtime = s->exports.found;
  __u64* words = python->taken.stack.words;  // No frames are there yet.
  if (bpf_probe_read_user(words, WICK_PYTHON_RUNTIME_WORDS * sizeof(*words), (void*)runtime)) {
    python->is_taken = true;  // The interpreter has not started, so there is nothing to take.
    return 0;
  }
  __u64 minor = 0;
  if (words[0] == WICK_PYTHON_COOKIE) {
    minor = wick_minor_version(words[1]);
  } else if (FIND_EXPORT(s, "PyUnstable_Code_NewWithPosOnlyArgs")) {
    minor = 12;
  } else if (FIND_EXPORT(s, "PyCode_NewWithPosOnlyArgs")) {
    minor = 11;
  }
  if (!make_python_layout(s, minor)) return 0;
  python->base = runtime;
  python->found_at = s->mapping.range.start;
  return 0;
}

// Either of the two. It changes s->range.
static __always_inline void recognise_interpreter(struct scratch* s) {
  const struct code_mapping* mapping = &s->mapping;
  if (mapping->file.table.python) {
    look_for_python(s);
  } else if (mapping->file.state != WICK_TABLE_READY && !s->python.base &&
             mapping->range.end - mapping->range.start >= SMALLEST_INTERPRETER) {
    look_for_python_in_memory(s);
  }
}
