// A stack's id is a 64-bit hash of its frames. The daemon gets the frames once in each epoch.
#pragma once

#include "bpf/announcements.bpf.h"

static __always_inline void begin_stack(struct scratch* s) {
  s->stack.type = WICK_RECORD_STACK;
  s->stack.epoch = epoch_of(s);
  s->stack.depth = 0;
  s->stack.end = WICK_END_NOT_YET;
  s->hash = wick_mix(~0ULL, s->stack.epoch);
}

static __always_inline __u64 as_stack_id(__u64 hash) { return hash | 1ULL << 63; }

static __always_inline bool send_stack(struct scratch* s, __u64 flags) {
  const __u64 size =
      offsetof(struct wick_stack_record, frames) + below(s->stack.depth, WICK_MAX_FRAMES + 1) * 8;
  return bpf_ringbuf_output(&ring, &s->stack, size, flags) == 0;
}

// The id of the finished stack in s->stack, whose frames are in s->hash.
static __always_inline __u64 hand_over_stack(struct scratch* s) {
  const __u64 id = as_stack_id(wick_mix(s->hash, s->stack.end));
  __u64* sent = announcement_of(id);
  if (sent && *sent == id) return id;
  s->stack.id = id;
  if (!sent || !send_stack(s, wake_if_filling())) return WICK_LOST_STACK;
  *sent = id;
  return id;
}

// Sets s->key.kernel_stack from the `size` bytes that a helper has put in s->stack.frames.
__noinline int name_kernel_stack(struct scratch* s, long size) {
  if (!s || size <= 0) return 0;
  begin_stack(s);
  const __u64 depth = below((__u64)size / 8, WICK_MAX_KERNEL_FRAMES + 1);
  s->stack.depth = depth;
  s->stack.end = WICK_END_ROOT;
  for (__u64 i = 0; i < depth; i++) s->hash = wick_mix(s->hash, s->stack.frames[i]);
  s->key.kernel_stack = hand_over_stack(s);
  return 0;
}

// The kernel stack of the running thread, as of the program's `context`.
static __always_inline void take_kernel_stack(struct scratch* s, void* context) {
  name_kernel_stack(s, bpf_get_stack(context, s->stack.frames, WICK_MAX_KERNEL_FRAMES * sizeof(__u64), 0));
}
