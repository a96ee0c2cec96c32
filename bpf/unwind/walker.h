// The state of a whole walk, and the stack that it builds. Plain C, compiled into BPF and user space alike.
#pragma once

#ifdef __bpf__
#include "bpf/state.bpf.h"

// It has the members below, from `walk` on.
typedef struct scratch wick_walker;

// The verifier checks such a function once, and wants its argument tested for null.
#define WICK_GLOBAL __noinline
#define WICK_MEMORY(w) NULL

// Calls `step` until it returns 1.
static __always_inline void wick_repeat(__u32 most, long (*step)(__u64, wick_walker**), wick_walker* w) {
  bpf_loop(most, step, &w, 0);
}
#else
#include "bpf/shared.h"

struct wick_announcements;
struct wick_walk_sources;  // Of mappings and rules.

struct wick_walker {
  const wick_walk_sources* sources;
  wick_walk walk;
  wick_stack_memory stretch;
  wick_code_mapping mapping;  // Of the walk's frame.
  wick_rule_words rule;
  wick_stack_record stack;
  __u64 hash;        // Of all frames that were appended.
  bool has_gap;      // In `stack`.
  bool is_gap_next;  // After the frame that is being recorded.
  wick_runtime_record taken;
  wick_weave_span span;
  wick_call_weave calls;
  wick_engine engine;
  wick_engine_step step;
  // Only for a thread that is still waiting.
  const wick_process_memory* memory;
  wick_announcements* announcements;
  wick_script_walk script;
};

#define WICK_GLOBAL static inline
#define WICK_MEMORY(w) ((w)->memory)

static inline void wick_repeat(__u32 most, long (*step)(__u64, wick_walker**), wick_walker* w) {
  for (__u32 number = 0; number < most && !step(number, &w);) number++;
}
#endif

#define WICK_INLINE static inline __attribute__((always_inline))

// For a runtime's own view of the words that are set aside for it.
#define WICK_AS(type, words)                                           \
  ({                                                                   \
    (void)sizeof(char[sizeof(type) <= sizeof(words) ? 1 : -1]);        \
    (type*)(void*)(words); /* NOLINT(bugprone-casting-through-void) */ \
  })

static inline void wick_append_frame(wick_walker* w, __u64 frame) {
  w->stack.frames[wick_at_most(w->stack.depth++, WICK_MAX_FRAMES - 1)] = frame;
  w->hash = wick_mix(w->hash, frame);
}

// Unless one is there already, or there is no room for a frame after it.
WICK_GLOBAL int wick_append_gap(wick_walker* w) {
  if (!w || w->stack.depth >= WICK_MAX_FRAMES - 1) return 0;
  const __u64 depth = w->stack.depth;
  if (depth > 0 && w->stack.frames[wick_at_most(depth - 1, WICK_MAX_FRAMES - 1)] == WICK_FRAME_GAP) return 0;
  wick_append_frame(w, WICK_FRAME_GAP);
  w->has_gap = true;
  return 0;
}
