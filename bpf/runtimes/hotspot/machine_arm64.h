// HotSpot's frames on arm64, and how much of one an interrupted thread has built.
#pragma once

#include "bpf/runtimes/hotspot/returns.h"

#define WICK_BYTECODE_REGISTER 22
#define WICK_CALL_WRAPPER_SLOT (-8)

// In words from the frame pointer of an interpreted frame.
static inline __s64 wick_bytecode_slot(const struct wick_jvm* jvm) {
  return jvm->build.version == 8 ? -7 : -9;
}

static inline bool wick_lowers_sp(__u32 code) { return (code & 0xff8003ff) == 0xd10003ff; }
static inline bool wick_raises_sp(__u32 code) { return (code & 0xff8003ff) == 0x910003ff; }
static inline bool wick_pushes_record(__u32 code) { return (code & 0xffc07fff) == 0xa9807bfd; }
static inline bool wick_stores_record(__u32 code) { return (code & 0xffc07fff) == 0xa9007bfd; }
static inline bool wick_pops_record(__u32 code) { return (code & 0xffc07fff) == 0xa8c07bfd; }

#define WICK_LONGEST_PROLOGUE 64

// Looks at the next instructions, until one says that there is no frame, or that there is.
static long wick_look_ahead(__u64 number, wick_walker** walker) {
  wick_walker* w = *walker;
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  const __u32 code = wick_peek(w, WICK_IN_CODE, w->step.pc + 4 * number);
  const bool builds =
      w->step.pc - step->offset < WICK_LONGEST_PROLOGUE && (wick_lowers_sp(code) || wick_pushes_record(code));
  step->which = builds || wick_returns(code);
  return step->which || wick_raises_sp(code) || wick_pops_record(code) || wick_stores_record(code);
}

// A prologue touches the stack, and then makes room and stores x29 and x30, or pushes them and makes room.
WICK_GLOBAL int wick_state_of_frame(wick_walker* w) {
  if (!w) return WICK_WHOLE_FRAME;
  const __u64 before = wick_peek(w, WICK_IN_CODE, w->step.pc - 8);
  const __u32 code = wick_peek(w, WICK_IN_CODE, w->step.pc);
  if (wick_stores_record(code)) return WICK_EMPTY_FRAME;
  if (wick_pops_record(code) || wick_pushes_record(before >> 32) ||
      (wick_pushes_record(before) && wick_sets_frame_pointer(before >> 32)))
    return WICK_FRAME_RECORD;
  wick_repeat(5, wick_look_ahead, w);
  return WICK_JVM_STEP(w)->which ? WICK_NO_FRAME : WICK_WHOLE_FRAME;
}

static inline __u64 wick_link(wick_walker* w) {
  return wick_without_signature(w, wick_register(w, WICK_ARM64_LR));
}

WICK_GLOBAL int wick_leave_unbuilt_frame(wick_walker* w, __u64 frame_bytes) {
  if (!w) return WICK_END_GENERATED_CODE;
  return wick_leave_for_java(w, wick_link(w), w->step.sp + frame_bytes, w->step.fp);
}

// Some stubs keep a frame pointer and some have no frame. One that has saved x30 mostly still has it too.
WICK_GLOBAL int wick_leave_interrupted_stub(wick_walker* w) {
  if (!w) return WICK_END_GENERATED_CODE;
  const struct wick_jvm_step* step = WICK_JVM_STEP(w);
  const __u64 sp = w->step.sp;
  const __u64 fp = w->step.fp;
  const __u64 link = wick_link(w);
  if (wick_pushes_record(wick_peek(w, WICK_IN_CODE, w->step.pc - 4))) return wick_leave_by_record(w, sp);
  const bool has_called = link - step->blob < step->blob_size;
  if (fp - sp < WICK_LARGEST_STUB_FRAME &&
      (has_called || wick_without_signature(w, wick_stack_word(w, fp + 8)) == link))
    return wick_leave_by_record(w, fp);
  return wick_follows_java_call(w, link) ? wick_leave_unbuilt_frame(w, 0) : WICK_END_GENERATED_CODE;
}

// A step by the frame pointer leaves sp too low. A native method's frame points x29 at its record.
WICK_GLOBAL int wick_recover_sp_of_blob(wick_walker* w) {
  if (!w || !w->walk.by_frame_pointer) return 0;
  const __u64 sp = w->step.fp + 16 - WICK_JVM_STEP(w)->frame_bytes;
  if (sp - w->step.sp < WICK_LARGEST_FRAME && WICK_JVM_STEP(w)->frame_bytes) w->step.sp = sp;
  return 0;
}

// Whether an interrupted thread is in the stub that calls Java, and has its frame.
WICK_GLOBAL int wick_is_in_call_stub(wick_walker* w) {
  if (!w || w->step.pc - WICK_JVM(w)->call_stub_return + 128 >= 256) return 0;
  return !wick_returns(wick_peek(w, WICK_IN_CODE, w->step.pc));
}

// For an interrupted interpreter, which may be on its way into a method or out of one. x30 then says where
// the caller is. Returns WICK_FOR_THE_ENGINE if the frame at fp is the innermost.
WICK_GLOBAL int wick_reach_interpreted_frame(wick_walker* w, __u64 sp_at_call) {
  if (!w || w->step.fp - w->step.sp >= WICK_LARGEST_FRAME) return WICK_END_GENERATED_CODE;
  return !sp_at_call || wick_is_in_interpreter(w, wick_link(w)) ? WICK_FOR_THE_ENGINE
                                                                : WICK_END_GENERATED_CODE;
}
