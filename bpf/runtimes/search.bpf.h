// Finds a process's runtime for a walk that broke off, or was in generated code, before it met one.
#pragma once

#include "bpf/stack_copy.bpf.h"

#define SEARCHED_PROCESSES 8192

// By the process's number: an address in its runtime, which is checked before each use, or else the mark
// of the search that found none.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, SEARCHED_PROCESSES);
  __type(key, __u32);
  __type(value, __u64);
} runtime_searches SEC(".maps");

// No user address, and the same until the process maps other code or the daemon loads a runtime's table.
static __always_inline __u64 mark_of_search(const struct scratch* s) {
  const struct mm_struct* mm = (struct mm_struct*)s->mm;
  const __u64 program = wick_mix(s->mm, (__u64)s->version.execs << 32 | s->version.pid);
  const __u64 code = wick_mix(program, BPF_CORE_READ(mm, exec_vm));
  return wick_mix(code, control.interpreters) | 1ULL << 63;
}

static __always_inline __u64 where_runtime_is(const struct scratch* s) {
  if (s->runtime.engine_at) return s->runtime.engine_at;
  return s->runtime.base ? s->runtime.found_at : 0;
}

// It changes s->mapping, and overwrites s->engine.
__noinline int search_for_runtime(struct scratch* s) {
  if (!s || where_runtime_is(s)) return 0;
  const __u32 slot = s->key.pid % SEARCHED_PROCESSES;
  __u64* last = bpf_map_lookup_elem(&runtime_searches, &slot);
  const __u64 mark = mark_of_search(s);
  if (!last || *last == mark) return 0;
  if (find_code_mapping(s, *last)) detect_runtime(s);
  if (where_runtime_is(s)) return 0;
  s->copy.count = 0;
  list_mappings(s, MAX_MAPPING_STEPS);
  *last = where_runtime_is(s) ? where_runtime_is(s) : mark;
  return 0;
}
