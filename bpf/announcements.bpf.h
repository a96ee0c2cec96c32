// The daemon gets what is behind an id, be it a stack, a code object or a cgroup, once in each epoch.
#pragma once

#include "bpf/state.bpf.h"

#define ANNOUNCEMENTS 65536

// The ids that the ring has taken, each in the slot that its low bits name. Two that share a slot are merely
// sent more often.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, ANNOUNCEMENTS);
  __type(key, __u32);
  __type(value, __u64);
} announced SEC(".maps");

static __always_inline __u64* announcement_of(__u64 mark) {
  const __u32 slot = mark % ANNOUNCEMENTS;
  return bpf_map_lookup_elem(&announced, &slot);
}

static __always_inline __u32 epoch_of(const struct scratch* s) { return s->active >> 1; }

// What stands in the slot, for an id that stays the same from one epoch to the next.
static __always_inline __u64 mark_of(const struct scratch* s, enum wick_record_type type, __u64 id) {
  return wick_mix(wick_mix(~(__u64)type, epoch_of(s)), id);
}
