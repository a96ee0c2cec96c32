// From a frame to the rule that leads to its caller.
#pragma once

#include "bpf/pool.bpf.h"

// The rules of recent frames: one cache line instead of a search through four. A frame names one version of
// one file, so an entry never goes stale. Another program may be writing it, which the check word shows.
// All CPUs share them, since an array for each CPU would cost a second miss, for its pointer.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);  // For the alignment.
  __type(key, __u32);
  __type(value, struct wick_recent_rule);
} recent_rules SEC(".maps");

const volatile __u32 recent_rule_mask;  // Their number, less 1.

// Sets s->rule from the table.
__noinline int find_rule(struct scratch* s) {
  if (!s) return 0;
  const __u32 offset = wick_file_offset(&s->mapping.range, s->walk.pc);
  const union wick_rule_words* rule = pool_rule(wick_find_rule(NULL, &s->mapping.file.table, offset));
  s->rule = (union wick_rule_words){};  // Generated code can come before the first chunk.
  if (rule) s->rule = *rule;
  return 0;
}

static __always_inline __u64 check_word(__u64 frame, const union wick_rule_words* rule) {
  return ~frame ^ wick_mix(wick_mix(0, rule->words[0]), rule->words[1]);
}

// Likewise, for the walk's `frame`. Returns whether there is a table: an evicted one must be asked for even
// if the rule is known, since it also says where an interpreter's frames are.
static __always_inline bool recall_rule(struct scratch* s, __u64 frame) {
  if (s->mapping.file.state != WICK_TABLE_READY) return false;
  const __u32 slot = wick_mix(0, frame) >> 32 & recent_rule_mask;
  struct wick_recent_rule* recent = bpf_map_lookup_elem(&recent_rules, &slot);
  if (!recent) return false;
  s->rule = recent->rule;
  barrier();
  if (recent->check == check_word(frame, &s->rule)) return true;
  find_rule(s);
  recent->rule = s->rule;
  recent->check = check_word(frame, &s->rule);
  return true;
}
