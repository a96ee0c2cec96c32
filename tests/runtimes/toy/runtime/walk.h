// The toy's frames, and one step over them. Plain C, compiled into the toy, BPF and user space alike.
#pragma once

#include "bpf/hash.h"
#include "bpf/runtimes/shared.h"

#define TOY_NAME_SIZE 16

// The exported variable `toy_top` points at the innermost one. Its address, from the base, is the only fact.
struct toy_frame {
  __u64 caller;
  __u64 name;  // Its address identifies the function, and its bytes are the description.
  __u64 line;
  __u64 anchor;  // In the outermost frame of a call of toy_eval(), a variable of that call.
};

static inline void toy_begin(struct toy_frame* frame, const struct wick_process_memory* memory,
                             const struct wick_runtime_facts* facts, __u64 base) {
  frame->caller = wick_word_at(memory, base + facts->own[0]);
}

// Moves to the next frame, which the caller then appends. Returns 0 after the last.
static inline int toy_step(struct toy_frame* frame, const struct wick_process_memory* memory,
                           struct wick_runtime_stack* stack) {
  if (!wick_read_memory(memory, frame, sizeof(*frame), frame->caller) || !wick_open_group(stack)) return 0;
  if (frame->anchor) wick_close_group(stack, frame->anchor);
  return 1;
}

static inline int toy_describe(const struct toy_frame* frame, const struct wick_process_memory* memory,
                               void* description) {
  return wick_read_memory(memory, description, TOY_NAME_SIZE, frame->name) ? TOY_NAME_SIZE : 0;
}
