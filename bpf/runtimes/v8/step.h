// V8's side of bpf/runtimes/engine/interface.h.
//
// Every frame hangs on the frame pointer, and says whose it is. But an interrupted function may not have
// built its frame yet, and most builtins have none. The frame at fp is then that of the caller, whose pc is
// looked for at the top of the stack. That guess is only believed if it fits the frame.
#pragma once

#include "bpf/runtimes/v8/code.h"

// In bytes from the frame pointer.
#define WICK_V8_MARKER_SLOT (-8)
#define WICK_V8_FUNCTION_SLOT (-16)
#define WICK_V8_BYTECODES_SLOT (-32)
#define WICK_V8_OFFSET_SLOT (-40)

// A bytecode's handler has its array and offset here.
#ifdef WICK_ARM64
#define WICK_V8_BYTECODES_REGISTER 20
#define WICK_V8_OFFSET_REGISTER 19
#else
#define WICK_V8_BYTECODES_REGISTER WICK_R12
#define WICK_V8_OFFSET_REGISTER WICK_R9
#endif

enum wick_v8_note {
  WICK_V8_GUESSED_PC,
  WICK_V8_LIVE_BYTECODES,  // What the registers say.
  WICK_V8_LIVE_OFFSET,
};

static inline int v8_prepare(wick_walker* w, const struct wick_runtime_facts* facts, __u64 base) {
  struct wick_v8* v8 = WICK_V8(w);
  __builtin_memcpy(v8, facts->own, sizeof(*v8));
  if (v8->bytecode_sizes) v8->bytecode_sizes += base;
  if (v8->wasm_state) v8->wasm_state += base;
  return 1;
}

// 0 if the frame does not reach so far yet.
WICK_GLOBAL __u64 wick_v8_slot(wick_walker* w, __s64 slot) {
  if (!w || (__s64)(w->step.fp + slot - w->step.sp) < 0) return 0;
  return wick_stack_word(w, w->step.fp + slot);
}

WICK_INLINE __u64 wick_v8_function_of_frame(wick_walker* w) {
  return wick_v8_field(w, wick_v8_slot(w, WICK_V8_FUNCTION_SLOT), WICK_V8(w)->at.function_shared);
}

// Returns whether the frame at fp is that of a script's function.
WICK_GLOBAL int wick_v8_open_frame(wick_walker* w) {
  if (!w || !(WICK_V8_STEP(w)->marker & 1) || !wick_v8_open_function(w, wick_v8_function_of_frame(w)))
    return 0;
  const __s64 wasm = 3;  // Its function merely calls one of the module's.
  return wick_v8_small_integer(wick_v8_field(w, WICK_V8_STEP(w)->script, WICK_V8_SCRIPT_TYPE)) != wasm;
}

// For an open frame. Without `is_baseline`, it has a position only if it is an interpreted one.
WICK_GLOBAL int wick_v8_add_frame(wick_walker* w, bool is_baseline) {
  if (!w) return 0;
  struct wick_v8_step* step = WICK_V8_STEP(w);
  const __u64* notes = w->engine.notes;
  const __u64 bytecodes = wick_v8_slot(w, WICK_V8_BYTECODES_SLOT);
  const __u64 slot = wick_v8_slot(w, WICK_V8_OFFSET_SLOT);
  const __s64 first = WICK_V8(w)->at.bytecodes_data - 1;
  step->wanted = wick_v8_small_integer(slot) - first;
  // A handler saves its offset in the frame only before it calls, and the callee may then use the register.
  if (notes[WICK_V8_GUESSED_PC] == w->step.pc && notes[WICK_V8_LIVE_BYTECODES] == bytecodes &&
      notes[WICK_V8_LIVE_OFFSET] - first < wick_v8_field(w, bytecodes, WICK_V8_ARRAY_LENGTH) >> 32)
    step->wanted = (__s64)notes[WICK_V8_LIVE_OFFSET] - first;
  if ((__u32)slot) step->wanted = -2;
  step->candidate = wick_mix(wick_v8_key_of_function(w),
                             is_baseline ? w->step.pc - step->instructions + (1ULL << 32) : step->wanted);
  if (wick_recall_site(w, step->candidate)) return 0;
  wick_begin_site(w);
  wick_v8_add_at_bytecode(w, bytecodes, is_baseline ? wick_v8_find_bytecode(w) : step->wanted);
  return wick_remember_site(w, step->candidate);
}

// The stack pointer of its caller, if an interrupted function has no frame. On x86-64 it may have pushed the
// frame pointer, and before a tail call its frame's marker may still be there too.
WICK_GLOBAL __u64 wick_v8_guess_callers_sp(wick_walker* w) {
  if (!w) return 0;
#ifdef WICK_ARM64
  return w->step.sp;
#else
  const __u64 sp = w->step.sp;
  if (wick_stack_word(w, sp) == w->step.fp) return sp + 16;
  return wick_stack_word(w, sp + 8) == w->step.fp && wick_stack_word(w, sp) < 256 ? sp + 24 : sp + 8;
#endif
}

// What may be its return address. Else 0.
WICK_INLINE __u64 wick_v8_guess_return(wick_walker* w) {
  if (!w->step.is_interrupted) return 0;
#ifdef WICK_ARM64
  const __u64 address = wick_without_signature(w, wick_register(w, WICK_ARM64_LR));
#else
  const __u64 address = wick_stack_word(w, wick_v8_guess_callers_sp(w) - 8);
#endif
  return wick_ends_in_call(wick_load(w, address - 8, 8)) ? address : 0;
}

// Goes on with the same frame. Returns whether there was a caller to go to.
WICK_GLOBAL int wick_v8_leave_frameless(wick_walker* w) {
  const __u64 address = w ? wick_v8_guess_return(w) : 0;
  if (!address) return 0;
  __u64* notes = w->engine.notes;
  notes[WICK_V8_GUESSED_PC] = address - 1;
  notes[WICK_V8_LIVE_BYTECODES] = wick_register(w, WICK_V8_BYTECODES_REGISTER);
  notes[WICK_V8_LIVE_OFFSET] = wick_register(w, WICK_V8_OFFSET_REGISTER);
  wick_leave_to(w, address, wick_v8_guess_callers_sp(w), w->step.fp);
  return 1;
}

WICK_GLOBAL int wick_v8_add_regexp(wick_walker* w) {
  if (!w) return 0;
  wick_begin_description(w);
  wick_describe_number(w, 0);
  wick_describe_number(w, WICK_V8_REGEXP);
  return wick_add_described_frame(w, 0);
}

// Its tables are C++ containers, which the daemon searches. No two functions share a block of 32 bytes. A
// module never uses its freed code's memory again, and a new module lies at a random address.
WICK_GLOBAL int wick_v8_add_wasm(wick_walker* w) {
  if (!w) return 0;
  const struct wick_v8* v8 = WICK_V8(w);
  const __u64 block = w->step.pc & -32ULL;
  const __u64 caller = wick_v8_guess_return(w);
  wick_begin_description(w);
  wick_describe_number(w, wick_mix(wick_mix(w->engine.process, block), caller) | 1);
  wick_describe_number(w, WICK_V8_WASM);
  wick_describe_number(w, v8->wasm_state);
  wick_describe_number(w, block);
  wick_describe_number(w, caller);
  wick_describe_number(w, v8->at.wasm_size << 8 | v8->at.wasm_index);
  return wick_add_described_frame(w, 0);
}

enum wick_v8_plan {
  WICK_V8_LEAVE,      // The frame at fp is done with.
  WICK_V8_OPTIMISED,  // It is that of the step's code.
  WICK_V8_BASELINE,
  WICK_V8_BY_FRAME,  // It is that of an open function, and says itself where that is.
  WICK_V8_HAS_LEFT,
  WICK_V8_FOREIGN,
  WICK_V8_BUILTIN,  // For these two, see below.
  WICK_V8_CALLEE,
};

// The pc is in code that the frame at fp does not belong to, unless that is an interpreted one.
WICK_GLOBAL int wick_v8_plan_for_callee(wick_walker* w) {
  if (!w) return WICK_V8_LEAVE;
  const bool is_script = wick_v8_open_frame(w);
  const __u64 marker = WICK_V8_STEP(w)->marker;
  if ((is_script || marker == 2ULL * WICK_V8(w)->types.wasm_frame) && wick_v8_leave_frameless(w))
    return WICK_V8_HAS_LEFT;
  return is_script ? WICK_V8_BY_FRAME : WICK_V8_LEAVE;
}

// The builtin that runs an interpreted frame is left out, so that a stack is the same in each tier.
WICK_GLOBAL int wick_v8_plan_for_builtin(wick_walker* w) {
  if (!w) return WICK_V8_LEAVE;
  const __u64 frame = wick_frame(&w->mapping.range, w->step.pc);
  const int plan = wick_v8_plan_for_callee(w);
  if (plan != WICK_V8_BY_FRAME || w->step.is_interrupted) wick_add_frame(w, frame);
  return plan;
}

// An add-on may generate code too, but the frame at fp is then none of V8's.
WICK_GLOBAL int wick_v8_plan_for_wasm(wick_walker* w) {
  if (!w) return WICK_V8_LEAVE;
  const __u64 marker = WICK_V8_STEP(w)->marker;
  const __u64 most_markers = 128;
  if (marker >= most_markers && !wick_v8_open_function(w, wick_v8_function_of_frame(w)))
    return WICK_V8_FOREIGN;
  const bool is_wrapper = marker == 2ULL * WICK_V8(w)->types.wasm_to_js_frame && !w->step.is_interrupted;
  if (!is_wrapper) wick_v8_add_wasm(w);
  return marker & 1 ? WICK_V8_CALLEE : WICK_V8_LEAVE;
}

WICK_GLOBAL int wick_v8_plan(wick_walker* w) {
  if (!w) return WICK_V8_LEAVE;
  const struct wick_v8* v8 = WICK_V8(w);
  struct wick_v8_step* step = WICK_V8_STEP(w);
  step->marker = wick_v8_slot(w, WICK_V8_MARKER_SLOT);
  if (!w->mapping.file.is_generated) return WICK_V8_BUILTIN;
  if (step->marker == 2ULL * v8->types.wasm_frame) return wick_v8_plan_for_wasm(w);
  if (!wick_v8_find_code(w)) {
    if (!step->instructions) return wick_v8_plan_for_wasm(w);
    wick_add_unknown_frame(w);  // For what may be inlined there.
    return WICK_V8_CALLEE;
  }
  if (step->kind == v8->at.regexp_kind) {
    wick_v8_add_regexp(w);
    return WICK_V8_LEAVE;
  }
  if (step->kind == v8->at.baseline_kind && step->data == wick_v8_slot(w, WICK_V8_BYTECODES_SLOT) &&
      wick_v8_open_frame(w))
    return WICK_V8_BASELINE;
  if (step->kind - v8->at.baseline_kind - 1 >= 2) return WICK_V8_CALLEE;
  const bool is_guess = w->engine.notes[WICK_V8_GUESSED_PC] == w->step.pc;
  return !is_guess || wick_v8_function_of_frame(w) == wick_v8_function_of_code(w) ? WICK_V8_OPTIMISED
                                                                                  : WICK_V8_CALLEE;
}

// After an optimised function's frames. If it was interrupted, the frame at fp may be its caller's.
WICK_GLOBAL int wick_v8_plan_after_optimised(wick_walker* w) {
  if (!w || !w->step.is_interrupted || w->step.fp - w->step.sp < 16 ||
      ((WICK_V8_STEP(w)->marker & 1) && wick_v8_function_of_frame(w) == wick_v8_function_of_code(w)))
    return WICK_V8_LEAVE;
  return wick_v8_leave_frameless(w) ? WICK_V8_HAS_LEFT : WICK_V8_CALLEE;
}

// On arm64, the frame through which native code has called has more above its record.
WICK_GLOBAL int wick_v8_leave(wick_walker* w) {
  if (!w || w->step.fp <= w->step.sp - 8) return WICK_END_GENERATED_CODE;
  const int end = wick_leave_by_record(w, w->step.fp);
#ifdef WICK_ARM64
  w->walk.by_frame_pointer = 1;
#endif
  return end;
}

WICK_INLINE int v8_step(wick_walker* w) {
  int plan = wick_v8_plan(w);
  if (plan == WICK_V8_FOREIGN) return wick_decline(w);
  if (plan == WICK_V8_OPTIMISED) {
    wick_v8_add_optimised(w);
    plan = wick_v8_plan_after_optimised(w);
  }
  if (plan == WICK_V8_BUILTIN) plan = wick_v8_plan_for_builtin(w);
  if (plan == WICK_V8_CALLEE) plan = wick_v8_plan_for_callee(w);
  if (plan == WICK_V8_BASELINE || plan == WICK_V8_BY_FRAME) wick_v8_add_frame(w, plan == WICK_V8_BASELINE);
  return plan == WICK_V8_HAS_LEFT ? WICK_END_NOT_YET : wick_v8_leave(w);
}
