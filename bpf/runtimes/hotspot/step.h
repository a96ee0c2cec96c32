// HotSpot's side of bpf/runtimes/engine/interface.h.
//
// A compiled frame has a fixed size, and uses the frame pointer for anything. An interpreted frame hangs on
// the frame pointer, and so do the stub through which native code calls Java, and most other stubs.
#pragma once

#include "bpf/runtimes/hotspot/objects.h"
#include "bpf/runtimes/hotspot/scopes.h"

#ifdef WICK_ARM64
#include "bpf/runtimes/hotspot/machine_arm64.h"
#else
#include "bpf/runtimes/hotspot/machine_x86_64.h"
#endif

// In words from the frame pointer of an interpreted frame. The slot of its locals follows that of its
// bytecode.
#define WICK_CALLERS_SP_SLOT (-1)
#define WICK_SP_AT_CALL_SLOT (-2)
#define WICK_METHOD_SLOT (-3)

#define WICK_FEW_EXTRA_WORDS 6
#define WICK_MOST_EXTRA_WORDS 96

WICK_INLINE __u64 wick_slot(wick_walker* w, __s64 slot) { return wick_stack_word(w, w->step.fp + 8 * slot); }

// Newer JVMs, and all in a chunk, keep such a pointer as words from the frame pointer.
WICK_GLOBAL __u64 wick_pointer_in_slot(wick_walker* w, __s64 slot) {
  if (!w) return 0;
  const __u64 value = wick_slot(w, slot);
  return value && value + WICK_LARGEST_FRAME < 2ULL * WICK_LARGEST_FRAME ? w->step.fp + 8 * value : value;
}

// Returns whether the frame has a method.
WICK_GLOBAL int wick_add_interpreted_frame(wick_walker* w) {
  if (!w) return 0;
  const __u64 code = wick_open_method(w, wick_slot(w, WICK_METHOD_SLOT));
  const __u64 size = w->step.has_missed ? 0xffff : WICK_JVM_STEP(w)->code_size;
  __u64 bytecode = w->step.is_interrupted ? wick_register(w, WICK_BYTECODE_REGISTER) - code : size;
  if (bytecode >= size) bytecode = wick_slot(w, wick_bytecode_slot(WICK_JVM(w)));
  if (bytecode >= size) bytecode -= code;  // Java 8 has the index itself during a collection.
  const int index = bytecode < size ? (int)bytecode : WICK_NO_BYTECODE;
  const __u64 key = wick_mix(wick_key_of_method(w), index);
  if (wick_recall_site(w, key)) return 1;
  wick_begin_site(w);
  wick_add_method(w, index, index);
  wick_remember_site(w, key);
  return WICK_JVM_STEP(w)->constant_method != 0;
}

// A compiled caller's frame begins at the stack pointer that it had, and not after the arguments' copies.
WICK_GLOBAL int wick_leave_interpreted_frame(wick_walker* w) {
  if (!w) return WICK_END_GENERATED_CODE;
  const __u64 sp = wick_pointer_in_slot(w, WICK_CALLERS_SP_SLOT);
  const __u64 chunk_end = w->engine.notes[WICK_CHUNK_END];
  if (!chunk_end) return wick_leave_for_java(w, wick_slot(w, 1), sp, wick_slot(w, 0));
  const __u64 locals = wick_pointer_in_slot(w, wick_bytecode_slot(WICK_JVM(w)) + 1);
  return locals + 8 >= chunk_end ? wick_leave_chunk(w) : wick_leave_in_chunk(w, w->step.fp, sp);
}

WICK_INLINE int wick_step_interpreted(wick_walker* w) {
  if (w->step.is_interrupted) {
    const int end = wick_reach_interpreted_frame(w, wick_pointer_in_slot(w, WICK_SP_AT_CALL_SLOT));
    if (end != WICK_FOR_THE_ENGINE) return end;
  }
  if (w->step.fp % 8 != 0 || !wick_add_interpreted_frame(w)) return WICK_END_GENERATED_CODE;
  return wick_leave_interpreted_frame(w);
}

// Of the step's blob.
WICK_INLINE bool wick_is_deopt_handler(wick_walker* w, __u64 address) {
  return address == WICK_BLOB_PLACE(w, WICK_NMETHOD_DEOPT) ||
         address == WICK_BLOB_PLACE(w, WICK_NMETHOD_DEOPT_OF_HANDLE);
}

// A deoptimised frame returns to a handler, and keeps its true pc.
WICK_GLOBAL int wick_recover_pc(wick_walker* w) {
  if (!w || w->step.is_interrupted || !wick_is_deopt_handler(w, w->step.pc + 1)) return 0;
  w->step.pc = wick_stack_word(w, wick_blob_offset(w, WICK_NMETHOD_ORIGINAL_PC, w->step.sp)) - 1;
  return 0;
}

// Stale return addresses abound, so a compiled caller must have a caller of its own, and an interpreted one
// a frame pointer.
static long wick_try_extra_word(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  step->slot += 8;
  const __u64 address = wick_without_signature(w, wick_stack_word(w, step->slot));
  if (!wick_find_blob(w, address) ||
      !(wick_follows_java_call(w, address) || wick_is_deopt_handler(w, address)))
    return 0;
  const bool fits =
      step->is_method ? wick_code_heap_of(
                            w, wick_without_signature(w, wick_stack_word(w, step->slot + step->frame_bytes)))
                      : wick_stack_word(w, step->slot - 8) - step->slot < WICK_LARGEST_FRAME;
  if (fits) step->return_address = address;
  return fits;
}

// Code that saves registers, as a collector's barriers do, makes its frame larger for a while. So does Java
// 8's arithmetic, by a few words, and an adapter has often left a return address just there.
WICK_GLOBAL int wick_leave_whole_frame(wick_walker* w) {
  if (!w) return WICK_END_GENERATED_CODE;
  struct wick_jvm_step* step = WICK_JVM_STEP(w);
  const __u64 end = w->step.sp + step->frame_bytes;
  const __u64 chunk_end = w->engine.notes[WICK_CHUNK_END];
  if (chunk_end) return end + 16 >= chunk_end ? wick_leave_chunk(w) : wick_leave_in_chunk(w, end - 16, end);
  const bool is_plausible =
      !step->is_method || wick_code_heap_of(w, wick_without_signature(w, wick_stack_word(w, end - 8)));
  step->slot = end - 16;
  step->return_address = 0;
  if (!is_plausible || (step->is_method && w->step.is_interrupted))
    wick_repeat(is_plausible ? WICK_FEW_EXTRA_WORDS : WICK_MOST_EXTRA_WORDS, wick_try_extra_word, w);
  if (step->return_address) return wick_leave_by_record(w, step->slot - 8);
  return is_plausible ? wick_leave_by_record(w, end - 16) : WICK_END_GENERATED_CODE;
}

// It leaves the method's entry in the step's offset.
WICK_GLOBAL int wick_is_before_entry(wick_walker* w) {
  if (!w) return 0;
  const __u64 entry = wick_blob_word(w, WICK_NMETHOD_ENTRY);
  WICK_JVM_STEP(w)->offset =
      WICK_JVM(w)->build.version < 25 ? entry : WICK_BLOB_PLACE(w, WICK_BLOB_CODE) + (__u16)entry;
  return w->step.pc <= WICK_JVM_STEP(w)->offset;
}

WICK_INLINE int wick_step_compiled(wick_walker* w) {
  wick_recover_pc(w);
  wick_add_compiled_frames(w);
  int state = WICK_WHOLE_FRAME;
  if (w->step.is_interrupted) state = wick_is_before_entry(w) ? WICK_NO_FRAME : wick_state_of_frame(w);
  if (state == WICK_WHOLE_FRAME) return wick_leave_whole_frame(w);
  if (state == WICK_FRAME_RECORD) return wick_leave_by_record(w, w->step.sp);
  return wick_leave_unbuilt_frame(w, state == WICK_EMPTY_FRAME ? WICK_JVM_STEP(w)->frame_bytes : 0);
}

WICK_GLOBAL int wick_leave_stub(wick_walker* w) {
  if (!w) return WICK_END_GENERATED_CODE;
  if (w->step.is_interrupted) return wick_leave_interrupted_stub(w);
  // Nothing has called a virtual thread's barrier, which only a symbol makes known.
  if (!wick_ends_in_call(wick_load(w, w->step.pc - 7, 8))) return WICK_END_GENERATED_CODE;
  if (w->step.fp - w->step.sp >= WICK_LARGEST_FRAME) return WICK_END_GENERATED_CODE;
  // On x86-64 the barrier at a method's entry has a word of its own below the return address.
  if (wick_slot(w, 1) == ~0ULL) return wick_leave_to(w, wick_slot(w, 2), w->step.fp + 24, wick_slot(w, 0));
  return wick_leave_by_record(w, w->step.fp);
}

// Deoptimisation makes room for interpreted frames before it fills them, so they still have earlier methods.
// Such a frame has made no call, but its stub marks that only after it has made the room.
WICK_GLOBAL int wick_has_left_for_empty_frame(wick_walker* w) {
  return w && wick_is_in_interpreter(w, w->walk.pc) &&
         (w->step.is_interrupted ||
          !wick_stack_word(w, w->walk.registers[WICK_BP] + 8LL * WICK_SP_AT_CALL_SLOT));
}

WICK_INLINE int wick_step_stub(wick_walker* w) {
  if (WICK_JVM_STEP(w)->is_method) {
    wick_add_compiled_frames(w);
  } else {
    wick_add_stub(w);
  }
  if (!WICK_JVM_STEP(w)->frame_bytes) return wick_leave_stub(w);
  const int end = w->step.is_interrupted ? wick_leave_stub(w) : wick_leave_whole_frame(w);
  return wick_has_left_for_empty_frame(w) ? WICK_END_GENERATED_CODE : end;
}

// The call's record begins with its thread.
WICK_GLOBAL int wick_leave_call_stub(wick_walker* w) {
  if (!w || w->step.fp - w->step.sp >= WICK_LARGEST_FRAME) return WICK_END_GENERATED_CODE;
  if (!w->step.is_interrupted)
    wick_take_thread_name(w, wick_stack_word(w, wick_slot(w, WICK_CALL_WRAPPER_SLOT)));
  return wick_leave_by_record(w, w->step.fp);
}

WICK_INLINE int hotspot_step(wick_walker* w) {
  const __u64 pc = w->step.pc;
  const __u64 return_address = pc + !w->step.is_interrupted;
  if (w->step.is_interrupted ? wick_is_in_call_stub(w) : return_address == WICK_JVM(w)->call_stub_return)
    return wick_leave_call_stub(w);
  if (return_address == WICK_JVM(w)->return_barrier) return wick_pass_return_barrier(w);
  if (wick_is_in_interpreter(w, pc)) return wick_step_interpreted(w);
  if (!wick_code_heap_of(w, pc)) return wick_decline(w);
  if (!wick_find_blob(w, pc)) return WICK_END_GENERATED_CODE;
  wick_recover_sp_of_blob(w);
  return WICK_JVM_STEP(w)->is_method && WICK_JVM_STEP(w)->frame_bytes ? wick_step_compiled(w)
                                                                      : wick_step_stub(w);
}
