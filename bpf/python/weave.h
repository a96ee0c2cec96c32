// Where a group of Python frames goes in the native stack. Plain C, compiled into BPF and user space alike.
#pragma once

#include <linux/types.h>

// What a walk has seen of the stack when it records a native frame.
struct wick_weave_span {
  __u64 first;  // The leaf's stack pointer.
  __u64 low;    // The frame lies from here up to `high`. That is empty unless it is the interpreter's.
  __u64 high;
};

// For a native walk that has ended.
static inline struct wick_weave_span wick_whole_stack(void) {
  const struct wick_weave_span span = {0, ~0ULL, ~0ULL};
  return span;
}

enum wick_group_place {
  WICK_GROUP_LATER,
  WICK_GROUP_HERE,
  WICK_GROUP_PASSED,  // The walk never met the frame that runs it, so it goes after a gap.
};

// A group that was too long for its anchor to be found goes with the interpreter's first frame.
static inline enum wick_group_place wick_place_group(__u64 anchor, int is_cut,
                                                     const struct wick_weave_span* span) {
  if (anchor >= span->first && anchor < span->low) return WICK_GROUP_PASSED;
  if (anchor >= span->low && anchor < span->high) return WICK_GROUP_HERE;
  return anchor == 0 && is_cut && span->high != span->low ? WICK_GROUP_HERE : WICK_GROUP_LATER;
}

// A stack that has no room for all of Python's frames keeps only these from this depth on.
#define WICK_PYTHON_ONLY_FROM 768
