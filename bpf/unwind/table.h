// A file's unwind table: from a file offset to its rule. Plain C, compiled into BPF and user space alike.
//
// A table is an array of 32-bit words, laid out so that a look-up with cold caches touches three or four
// lines:
//
//   rules   4 words each. Rule 0 is WICK_RULE_NONE.
//   index   One word for each bucket of 1 KiB of code, and one more: the position of the bucket's first row.
//   rows    rule number << 10 | offset within the bucket, sorted by offset. A row holds until the next one,
//   also
//           across buckets. One row of rule 0 stands before the first bucket's rows.
//
// Positions count words from the table's start.
#pragma once

#include "bpf/unwind/rule.h"

#define WICK_BUCKET_BITS 10
#define WICK_BUCKET_MASK ((1U << WICK_BUCKET_BITS) - 1)
#define WICK_RULE_WORDS 4

struct wick_table {
  __u32 start;  // Of the table within the pool that holds it; a multiple of WICK_RULE_WORDS.
  __u32 index;
  __u32 first_bucket;  // File offset >> WICK_BUCKET_BITS.
  __u32 buckets;       // 0: the file has no rules.
  __u32 runtime;  // The position of a wick_runtime_facts, aligned as a rule is. 0: the file is no runtime.
  __u32 first_code_page;  // Its file offset, or WICK_IMMOVABLE.
};

// Anonymous memory in place of this program's code is not known to be a copy of it.
#define WICK_IMMOVABLE 0xffffffff

#ifdef __bpf__
// The kernel side has one pool, and reads it through a map.
struct wick_pool;
static const __u32* wick_pool_at(const struct wick_pool* pool, __u32 position);
#else
struct wick_pool {
  const __u32* words;
  __u64 size;  // In words; rules are never cut off by it.
};
static inline const __u32* wick_pool_at(const struct wick_pool* pool, __u32 position) {
  return position < pool->size ? pool->words + position : nullptr;
}
#endif

// The position in the pool of the rule for `offset`. A damaged table gives a wrong rule, never a wild read.
static inline __u32 wick_find_rule(const struct wick_pool* pool, const struct wick_table* table,
                                   __u32 offset) {
  const __u32 bucket = (offset >> WICK_BUCKET_BITS) - table->first_bucket;
  if (bucket >= table->buckets) return table->start;
  const __u32* first = wick_pool_at(pool, table->start + table->index + bucket);
  const __u32* end = wick_pool_at(pool, table->start + table->index + bucket + 1);
  if (!first || !end) return table->start;

  __u32 low = table->start + *first;
  __u32 high = table->start + *end;
  for (int i = 0; i <= WICK_BUCKET_BITS && low < high; i++) {
    const __u32 middle = (low + high) / 2;
    const __u32* row = wick_pool_at(pool, middle);
    if (!row) return table->start;
    if ((*row & WICK_BUCKET_MASK) <= (offset & WICK_BUCKET_MASK)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const __u32* row = wick_pool_at(pool, low - 1);
  return table->start + (row ? (*row >> WICK_BUCKET_BITS) * WICK_RULE_WORDS : 0);
}
