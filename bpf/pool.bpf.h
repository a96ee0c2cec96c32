// The pool of unwind tables.
#pragma once

#include "bpf/state.bpf.h"

#define CHUNK_LINES (WICK_POOL_CHUNK_BYTES / sizeof(struct wick_pool_line))

struct pool_chunk {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, CHUNK_LINES);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct wick_pool_line));
};

// All unwind tables, in chunks that the daemon adds as it needs them and writes through a memory mapping. The
// first line stays zero, so an empty wick_table finds WICK_RULE_NONE.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __type(key, __u32);
  __array(values, struct pool_chunk);
} tables SEC(".maps");

static __always_inline const struct wick_pool_line* pool_line(__u32 position) {
  const __u32 number = position / WICK_POOL_LINE_WORDS / CHUNK_LINES;
  const __u32 line = position / WICK_POOL_LINE_WORDS % CHUNK_LINES;
  void* chunk = bpf_map_lookup_elem(&tables, &number);
  return chunk ? bpf_map_lookup_elem(chunk, &line) : NULL;
}

static __always_inline const __u32* wick_pool_at(const struct wick_pool* pool, __u32 position) {
  (void)pool;
  const struct wick_pool_line* line = pool_line(position);
  return line ? &line->words[position % WICK_POOL_LINE_WORDS] : NULL;
}

// The four words from a position that is a multiple of WICK_RULE_WORDS.
static __always_inline const union wick_rule_words* pool_rule(__u32 position) {
  const struct wick_pool_line* line = pool_line(position);
  return line ? (const void*)&line->words[position & (WICK_POOL_LINE_WORDS - WICK_RULE_WORDS)] : NULL;
}
