// The pool of unwind tables.
#pragma once

#include "bpf/state.bpf.h"

// All unwind tables. The daemon writes them through a memory mapping. The first line stays zero, so an empty
// wick_table finds WICK_RULE_NONE.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct wick_pool_line);
} tables SEC(".maps");

static __always_inline const struct wick_pool_line* pool_line(__u32 position) {
  const __u32 line = position / WICK_POOL_LINE_WORDS;
  return bpf_map_lookup_elem(&tables, &line);
}

static __always_inline const __u32* wick_pool_at(const struct wick_pool* pool, __u32 position) {
  (void)pool;
  const struct wick_pool_line* line = pool_line(position);
  return line ? &line->words[position % WICK_POOL_LINE_WORDS] : NULL;
}
