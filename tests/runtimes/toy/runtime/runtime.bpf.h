// The toy's side of bpf/runtimes/interface.bpf.h.
#pragma once

#include "bpf/runtimes/interface.bpf.h"
#include "tests/runtimes/toy/runtime/walk.h"

static __always_inline bool toy_detect(struct scratch* s) {
  if (!FIND_EXPORT(s, "toy_top")) return false;
  s->runtime.base = s->exports.found;
  s->runtime.facts.own[0] = 0;
  return true;
}

static __always_inline int describe_toy_code(struct scratch* s) {
  return toy_describe(OWN_SPACE(struct toy_frame, s), NULL, s->code.description);
}

__noinline int take_toy_frame(struct scratch* s) {
  if (!s) return 0;
  struct toy_frame* frame = OWN_SPACE(struct toy_frame, s);
  if (!toy_step(frame, NULL, &s->taken.stack)) return 0;
  append_runtime_frame(s, wick_mix(0, frame->name), frame->line, describe_toy_code);
  return 1;
}

static long take_next_toy_frame(__u64 step, struct loop* loop) {
  (void)step;
  int has_frame = take_toy_frame(loop->s);
  barrier_var(has_frame);  // The compiler knows that it is 0 or 1, but the verifier does not.
  return has_frame ? LOOP_CONTINUE : LOOP_BREAK;
}

static __always_inline void toy_walk(struct scratch* s) {
  toy_begin(OWN_SPACE(struct toy_frame, s), NULL, &s->runtime.facts, s->runtime.base);
  struct loop loop = {s};
  bpf_loop(WICK_MAX_RUNTIME_STEPS, take_next_toy_frame, &loop, 0);
}
