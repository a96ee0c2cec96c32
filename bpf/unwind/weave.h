// Puts each group of a runtime's frames in its place in the native stack. Plain C, compiled into BPF and user
// space alike.
#pragma once

#include "bpf/unwind/weave_calls.h"

// A stack that has no room for all of the runtime's frames keeps only these from this depth on.
#define WICK_RUNTIME_ONLY_FROM 768

enum wick_group_place {
  WICK_GROUP_LATER,
  WICK_GROUP_HERE,
  WICK_GROUP_MISSED,  // The walk never met the frame that runs it, so it goes after a gap.
};

// A group that was too long for its anchor to be found goes with the runtime's first native frame.
static inline enum wick_group_place wick_place_group(const wick_walker* w, __u64 anchor) {
  const struct wick_weave_span* span = &w->span;
  if (anchor >= span->first && anchor < span->low) return WICK_GROUP_MISSED;
  if (anchor >= span->low && anchor < span->high) return WICK_GROUP_HERE;
  return anchor == 0 && w->taken.stack.is_cut && span->high != span->low ? WICK_GROUP_HERE : WICK_GROUP_LATER;
}

static inline bool wick_has_unwoven(const wick_walker* w) {
  return w->taken.stack.woven < w->taken.stack.count;
}

static inline __u64 wick_next_word(const wick_walker* w) {
  return w->taken.stack.words[wick_at_most(w->taken.stack.woven, WICK_MAX_RUNTIME_WORDS - 1)];
}

static long wick_weave_word(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  if (!wick_has_unwoven(w) || w->stack.depth >= WICK_MAX_FRAMES - 1) return 1;
  const __u64 word = wick_next_word(w);
  if (wick_is_anchor(word)) {
    const enum wick_group_place place = wick_place_group(w, word);
    if (place == WICK_GROUP_LATER) return 1;
    if (place == WICK_GROUP_MISSED && !w->span.has_gap) {
      wick_append_gap(w);
      w->span.has_gap = 1;
    }
  } else {
    wick_append_frame(w, word);
  }
  w->taken.stack.woven++;
  return 0;
}

// Appends the groups that belong in w->span, and leaves room for the native frame after them. Returns whether
// frames had to be left out.
WICK_GLOBAL int wick_weave(wick_walker* w) {
  if (!w) return 0;
  const __u64 word = wick_next_word(w);
  if (wick_is_anchor(word) && wick_place_group(w, word) == WICK_GROUP_LATER) return 0;
  w->span.has_gap = 0;
  wick_repeat(WICK_MAX_RUNTIME_WORDS, wick_weave_word, w);
  return wick_has_unwoven(w) ? w->stack.depth >= WICK_MAX_FRAMES - 1 : w->taken.stack.is_cut;
}

// For a walk that has ended. Where the native stack has broken off or passed over them, the runtime's frames
// are still worth having.
static inline void wick_weave_rest(wick_walker* w) {
  struct wick_runtime_stack* stack = &w->taken.stack;
  if (stack->count > 0 && (stack->evaluator.flags & WICK_GROUP_FOR_EACH_CALL)) wick_weave_by_calls(w);
  if (!wick_has_unwoven(w)) return;
  if (stack->may_rewind && w->stack.depth + stack->count - stack->woven >= WICK_MAX_FRAMES - 1) {
    w->stack.depth = WICK_RUNTIME_ONLY_FROM;
    stack->woven = stack->woven_at_rewind;
  }
  w->span.first = 0;
  w->span.low = w->span.high = ~0ULL;
  wick_weave(w);
}
