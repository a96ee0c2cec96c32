// Finds a process's runtime for a walk that broke off, or was in generated code, before it met one.
#pragma once

#include "bpf/stack_copy.bpf.h"

#define SEARCHED_PROCESSES 8192

// By the process's number, for an interpreter and for an engine: an address in it, which is checked before
// each use, or else the mark of the search that found none.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 2 * SEARCHED_PROCESSES);
  __type(key, __u32);
  __type(value, __u64);
} runtime_searches SEC(".maps");

// No user address, and the same until the process maps other code or the daemon loads a runtime's table.
static __always_inline __u64 mark_of_search(const struct scratch* s) {
  const struct mm_struct* mm = (struct mm_struct*)s->mm;
  const __u64 code = wick_mix(id_of_process(s), BPF_CORE_READ(mm, exec_vm));
  return wick_mix(code, control.interpreters) | 1ULL << 63;
}

static __always_inline __u64 place_of_runtime(const struct scratch* s, bool wants_engine) {
  if (wants_engine) return s->runtime.engine_at;
  return s->runtime.base ? s->runtime.code.start : 0;
}

// It changes s->mapping, and overwrites s->engine.
static __always_inline void search_for_runtime(struct scratch* s, const bool wants_engine) {
  if (place_of_runtime(s, wants_engine)) return;
  const __u32 slot = s->key.pid % SEARCHED_PROCESSES * 2 + wants_engine;
  __u64* last = bpf_map_lookup_elem(&runtime_searches, &slot);
  const __u64 mark = mark_of_search(s);
  if (!last || *last == mark) return;
  if (find_code_mapping(s, *last)) detect_runtime(s);
  if (place_of_runtime(s, wants_engine)) return;
  s->copy.count = 0;
  list_mappings(s, MAX_MAPPING_STEPS);
  const __u64 place = place_of_runtime(s, wants_engine);
  *last = place ? place : mark;
}
