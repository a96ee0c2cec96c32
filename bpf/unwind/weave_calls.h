// Weaves in the groups of an interpreter that leaves no anchors: one goes with each call of its evaluator.
// Plain C, compiled into BPF and user space alike.
//
// While a call begins or ends, the script's stack and the native one differ at their inner end. Only a whole
// walk shows by how much, so this is done after it, from the root on and in place.
#pragma once

#include "bpf/unwind/walker.h"

WICK_INLINE __u64* wick_frame_at(wick_walker* w, __u64 depth) {
  return &w->stack.frames[wick_at_most(depth, WICK_MAX_FRAMES - 1)];
}

WICK_INLINE bool wick_is_in_evaluator(wick_walker* w, __u64 depth) {
  const struct wick_runtime_stack* stack = &w->taken.stack;
  const struct wick_evaluator* evaluator = &stack->evaluator;
  const __u64 offset = *wick_frame_at(w, depth) - (stack->first_code_frame >> 32 << 32);
  return offset - evaluator->start[0] < evaluator->size[0] ||
         offset - evaluator->start[1] < evaluator->size[1];
}

// Call it for each native frame, from the root on. Returns whether that runs a group.
WICK_GLOBAL int wick_meet_native_frame(wick_walker* w, __u64 depth) {
  if (!w) return 0;
  const bool is_in_evaluator = wick_is_in_evaluator(w, depth);
  w->calls.recent = w->calls.recent << 1 | is_in_evaluator;
  return is_in_evaluator && !((w->taken.stack.evaluator.flags & WICK_CALLS_ITSELF) && (w->calls.recent & 4));
}

static long wick_count_call(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  const __u64 depth = w->calls.natives - 1 - number;
  if (wick_meet_native_frame(w, depth)) w->calls.calls++;
  if (*wick_frame_at(w, depth) == WICK_FRAME_GAP) w->calls.is_whole = 0;
  return 0;
}

WICK_INLINE void wick_place_frame(wick_walker* w, __u64 frame) { *wick_frame_at(w, --w->calls.to) = frame; }

// How many groups are for the calls further in than the one that was just met.
WICK_INLINE __u16 wick_groups_to_keep(const struct wick_call_weave* calls) {
  if (calls->is_whole && calls->groups > calls->calls + 1) return calls->calls ? calls->groups - 1 : 0;
  const bool is_innermost_idle = calls->is_innermost_idle && calls->calls > 0;
  return calls->calls - is_innermost_idle;
}

static long wick_weave_next(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  struct wick_call_weave* calls = &w->calls;
  if (calls->words > 0 && (calls->groups > calls->kept || calls->natives == 0)) {
    const __u64 word = w->taken.stack.words[wick_at_most(--calls->words, WICK_MAX_RUNTIME_WORDS - 1)];
    w->hash = wick_mix(w->hash, word);
    if (wick_is_anchor(word)) {
      calls->groups--;
    } else {
      wick_place_frame(w, word);
    }
  } else if (calls->is_gap_due) {
    calls->is_gap_due = 0;
    wick_place_frame(w, WICK_FRAME_GAP);
  } else if (calls->natives > 0) {
    if (wick_meet_native_frame(w, --calls->natives)) {
      calls->calls--;
      calls->kept = wick_groups_to_keep(calls);
    }
    wick_place_frame(w, *wick_frame_at(w, calls->natives));
  } else {
    return 1;
  }
  return 0;
}

// The script's frames take precedence where there is no room for all.
WICK_GLOBAL int wick_weave_by_calls(wick_walker* w) {
  if (!w) return 0;
  const struct wick_runtime_stack* stack = &w->taken.stack;
  const __u32 frames = stack->count - stack->groups;
  const __u32 room = WICK_MAX_FRAMES - 1 - frames;
  if (w->stack.depth > room || stack->is_cut) w->stack.end = WICK_END_TOO_DEEP;
  if (w->stack.depth > room) w->stack.depth = room;

  struct wick_call_weave* calls = &w->calls;
  __builtin_memset(calls, 0, sizeof(*calls));
  calls->natives = w->stack.depth;
  calls->words = stack->count;
  calls->groups = stack->groups;
  calls->is_whole = w->stack.end == WICK_END_ROOT;
  wick_repeat(calls->natives, wick_count_call, w);
  calls->recent = 0;
  calls->is_innermost_idle = calls->is_whole && calls->calls == calls->groups + 1;
  // An interpreter may not link a coroutine to its callers while it throws an exception into it.
  const bool lacks_groups = calls->calls > calls->groups + 1 && !(stack->evaluator.flags & WICK_CALLS_ITSELF);
  const bool lacks_calls = !calls->is_whole && calls->groups > calls->calls;
  calls->is_gap_due = lacks_calls || (lacks_groups && calls->is_whole);
  calls->kept = lacks_calls ? calls->calls : calls->groups;
  w->has_gap |= calls->is_gap_due;
  w->stack.depth = calls->to = calls->natives + frames + calls->is_gap_due;
  wick_repeat(WICK_MAX_FRAMES + WICK_MAX_RUNTIME_WORDS + 1, wick_weave_next, w);
  return 0;
}
