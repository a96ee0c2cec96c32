// Picks short waits in proportion to their length. They are laid end to end and cut into stretches of one
// threshold, and the wait that holds a random point of a stretch stands for all of it. So each thread's total
// is right to within one threshold, and no rhythm can stay in step with the picks.
#pragma once

#include "bpf/kernel_types.h"

struct picker {
  __u32 threshold;  // For which the pick was placed; 0 at first.
  __u32 until_pick;
  __u32 after_pick;  // The rest of the pick's stretch.
};

// Begins a stretch, and returns how far into it the pick lies.
static __always_inline __u32 place_pick(struct picker* picker, __u32 threshold) {
  const __u32 point = bpf_get_prandom_u32() % threshold;
  picker->after_pick = threshold - point;
  return point;
}

// The weight of a wait shorter than `threshold`. It can hold the picks of two stretches.
static __always_inline __u64 pick(struct picker* picker, __u32 length, __u32 threshold) {
  if (picker->threshold != threshold) picker->until_pick = place_pick(picker, threshold);
  picker->threshold = threshold;
  __u64 weight = 0;
  for (int i = 0; i < 2 && length > picker->until_pick; i++) {
    weight += threshold;
    picker->until_pick += picker->after_pick;
    picker->until_pick += place_pick(picker, threshold);
  }
  picker->until_pick = length < picker->until_pick ? picker->until_pick - length : 0;
  return weight;
}
