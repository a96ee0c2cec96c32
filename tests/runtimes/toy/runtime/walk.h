// How the toy is recognised, and the steps over its frames. Plain C, compiled into BPF and user space alike.
#pragma once

#include "bpf/runtimes/interpreter/detection.h"
#include "bpf/runtimes/interpreter/interface.h"
#include "tests/runtimes/toy/programs/frame.h"

#define TOY(w) WICK_AS(struct toy_frame, (w)->script.own)

// The address of `toy_top` is the only fact.
WICK_INLINE enum wick_verdict toy_detect(wick_detection* d) {
  if (!WICK_FIND_EVALUATOR(d, "toy_eval")) return WICK_OTHER_FILE;
  wick_facts_of(d)->own[0] = WICK_FIND_EXPORT(d, "toy_top");
  return WICK_OWN_FILE;
}

WICK_GLOBAL int toy_begin(wick_walker* w) {
  if (!w) return 0;
  TOY(w)->caller = wick_pointer(w, w->script.base + w->script.facts[0]);
  return TOY(w)->caller != 0;
}

WICK_GLOBAL int toy_step(wick_walker* w) {
  if (!w) return WICK_SCRIPT_END;
  struct toy_frame* frame = TOY(w);
  if (!WICK_COPY(w, *frame, frame->caller) || !wick_open_group(&w->taken.stack)) return WICK_SCRIPT_END;
  if (frame->anchor) wick_close_group(&w->taken.stack, frame->anchor);
  w->script.hash = wick_mix(0, frame->name);
  w->script.position = frame->line;
  return WICK_SCRIPT_FRAME;
}

WICK_GLOBAL int toy_describe(wick_walker* w) {
  return w && wick_put_text(w, TOY(w)->name, wick_size_of_c_text(w, TOY(w)->name), 1);
}
