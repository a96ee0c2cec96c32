// The walk from frame to frame. Plain C, compiled into BPF and user space alike: the kernel side walks the
// running thread, and the daemon a copy of a stack. They differ only in the functions that each defines.
#pragma once

#include "bpf/unwind/script_code.h"
#include "bpf/unwind/weave.h"

// Makes w->mapping the one that holds the walk's pc. Returns whether there is one.
WICK_GLOBAL int wick_enter_mapping(wick_walker* w);

// Sets w->rule for the walk's `frame` and returns WICK_END_NOT_YET, or says why there is none.
static inline enum wick_end wick_choose_rule(wick_walker* w, __u64 frame);

// For a frame that may be the engine's. As NAME_step in bpf/runtimes/engine/interface.h.
static inline int wick_step_engine(wick_walker* w);

static inline bool wick_is_for_engine(const wick_walker* w) {
  const struct wick_engine* engine = &w->engine;
  if (!engine->kind || w->walk.pc == engine->declined) return false;
  return w->mapping.file.is_generated ||
         (w->mapping.file.id == engine->file &&
          wick_file_offset(&w->mapping.range, w->walk.pc) - engine->own_code < engine->own_code_size);
}

static inline bool wick_holds(const struct wick_code_mapping* mapping, __u64 pc) {
  return pc >= mapping->range.start && pc < mapping->range.end;
}

// Records the walk's frame, after the interpreted frames that it runs, and moves to its caller. Returns a
// wick_end. After WICK_END_NO_TABLE the walk can go on later, if that frame is taken off the stack again.
WICK_GLOBAL int wick_take_frame(wick_walker* w) {
  if (!w) return WICK_END_NO_MAPPING;
  if (!wick_holds(&w->mapping, w->walk.pc) && !wick_enter_mapping(w)) return WICK_END_NO_MAPPING;
  if (wick_is_for_engine(w)) return WICK_FOR_THE_ENGINE;
  if (w->mapping.file.is_generated && wick_leave_script_code(w)) return WICK_END_NOT_YET;
  __u64 frame = wick_frame(&w->mapping.range, w->walk.pc);
  const __u64 low = w->walk.registers[WICK_SP];
  w->is_gap_next = false;
  enum wick_end end = wick_choose_rule(w, frame);
  if (end == WICK_END_NOT_YET) {
    frame += (w->rule.rule.flags & WICK_PLANTED) / WICK_PLANTED;
    w->is_gap_next = wick_step_leaves_gap(&w->walk, &w->rule.rule);
    end = wick_step(&w->walk, &w->stretch, &w->rule.rule);
  }
  bool is_cut = false;
  if (wick_has_unwoven(w)) {
    w->span.first = w->walk.first_sp;
    w->span.low = low;
    w->span.high = w->mapping.file.table.runtime ? w->walk.registers[WICK_SP] : low;
    is_cut = wick_weave(w);
  }
  wick_append_frame(w, frame);
  if (w->is_gap_next) wick_append_gap(w);
  return is_cut ? WICK_END_TOO_DEEP : end;
}

static long wick_take_next_frame(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  if (w->stack.depth == WICK_RUNTIME_ONLY_FROM) {
    w->taken.stack.may_rewind = 1;
    w->taken.stack.woven_at_rewind = w->taken.stack.woven;
  }
  int end = wick_take_frame(w);
  if (end == WICK_FOR_THE_ENGINE) end = wick_step_engine(w);
  if (end == WICK_END_NOT_YET && w->stack.depth >= WICK_MAX_FRAMES) end = WICK_END_TOO_DEEP;
  w->stack.end = end == WICK_END_NOT_YET ? WICK_END_TOO_DEEP : end;  // If this was the last call.
  return end == WICK_END_NOT_YET ? 0 : 1;
}

// Appends frames to w->stack until it has an end.
static inline void wick_take_frames(wick_walker* w) {
  w->mapping.range.end = 0;
  wick_repeat(2 * WICK_MAX_FRAMES, wick_take_next_frame, w);  // Not each of an engine's steps has a frame.
}
