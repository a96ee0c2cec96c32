// An engine's frames, taken apart from the walk that they belong to: by the kernel side when it lacks a
// table, or from a waiting thread. Plain C, compiled into BPF and user space alike.
//
// A run is a stretch of steps without a native frame in between. It is kept in a wick_runtime_stack as
//
//   wick_start_of_run() | how many frames << 48
//   those frames
//   pc, sp and fp after it, and then its wick_end | by_frame_pointer << 8
#pragma once

#include "bpf/unwind/walker.h"

#define WICK_RUN_SIZE_SHIFT 48
#define WICK_RUN_ADDRESS ((1ULL << WICK_RUN_SIZE_SHIFT) - 1)
#define WICK_RUN_EXIT_WORDS 4

// A walk that guesses its way to a frame finds these two. On arm64 it does not find the true sp.
static inline __u64 wick_start_of_run(__u64 pc, __u64 fp) {
  return wick_mix(wick_mix(0, pc), fp) & WICK_RUN_ADDRESS;
}

static inline void wick_begin_runs(struct wick_runtime_stack* stack, __u32 kind) {
  wick_clear_runtime_stack(stack);
  stack->kind = kind;
  stack->woven = WICK_MAX_RUNTIME_WORDS;  // They are no interpreter's groups.
}

static inline __u64* wick_run_word(wick_walker* w, __u64 index) {
  return &w->taken.stack.words[wick_at_most(index, WICK_MAX_RUNTIME_WORDS - 1)];
}

static long wick_note_frame(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  *wick_run_word(w, w->taken.stack.count++) =
      w->stack.frames[wick_at_most(w->step.first_frame + number, WICK_MAX_FRAMES - 1)];
  return 0;
}

// Notes the step that has just ended with `end`, and returns how the walk goes on.
WICK_GLOBAL int wick_note_step(wick_walker* w, int end) {
  if (!w || w->engine.declined == w->step.first_pc) return end;
  struct wick_runtime_stack* stack = &w->taken.stack;
  const __u64 frames = w->stack.depth - w->step.first_frame;
  const bool goes_on = stack->group && *wick_run_word(w, stack->count - 3) == w->step.first_sp;
  if (stack->count + frames + 1 + WICK_RUN_EXIT_WORDS > WICK_MAX_RUNTIME_WORDS) {
    if (goes_on) *wick_run_word(w, stack->count - 1) = WICK_END_TOO_DEEP;
    return WICK_END_TOO_DEEP;
  }
  if (goes_on) {
    stack->count -= WICK_RUN_EXIT_WORDS;
  } else {
    *wick_run_word(w, stack->count++) = wick_start_of_run(w->step.first_pc, w->step.fp);
    stack->group = stack->count;
  }
  *wick_run_word(w, stack->group - 1) += frames << WICK_RUN_SIZE_SHIFT;
  wick_repeat(frames, wick_note_frame, w);
  __u64* exit = &stack->words[wick_at_most(stack->count, WICK_MAX_RUNTIME_WORDS - WICK_RUN_EXIT_WORDS)];
  exit[0] = w->walk.pc & WICK_RUN_ADDRESS;
  exit[1] = w->walk.registers[WICK_SP] & WICK_RUN_ADDRESS;
  exit[2] = w->walk.registers[WICK_BP] & WICK_RUN_ADDRESS;
  exit[3] = end | w->walk.by_frame_pointer << 8;
  stack->count += WICK_RUN_EXIT_WORDS;
  return end;
}
