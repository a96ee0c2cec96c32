// HotSpot's frames on x86-64, and how much of one an interrupted thread has built.
#pragma once

#include "bpf/runtimes/hotspot/returns.h"

#define WICK_BYTECODE_REGISTER WICK_R13
#define WICK_CALL_WRAPPER_SLOT (-6)

// In words from the frame pointer of an interpreted frame.
static inline __s64 wick_bytecode_slot(const struct wick_jvm* jvm) {
  return jvm->build.version == 8 ? -7 : -8;
}

// Whether `code` checks for a safepoint or an exception, or is the end of that, and `ret` follows. `rest` are
// the next eight bytes.
WICK_GLOBAL int wick_is_last_check(__u64 code, __u64 rest) {
  const __u64 three = code & 0xffffff;
  if ((__u16)code == 0x0585 || (code & 0xf0ff) == 0x800f)
    return wick_returns(code >> 48);                       // test, or a branch
  if (three == 0x028541) return wick_returns(code >> 24);  // test
  if (three == 0x578b4d) return wick_returns(code >> 56);  // mov, test
  if (three == 0x978b4d) return wick_returns(rest >> 16);
  if ((__u16)code == 0xba49) return wick_returns(rest >> 40);
  return three == 0xa73b49 || three == 0x673b49;  // cmp N(%r15),%rsp
}

// Of `sub $N,%rsp`, or else 0.
static inline __u64 wick_subtracted(__u64 code) {
  if ((code & 0xffffff) == 0xec8348) return (__u8)(code >> 24);
  return (code & 0xffffff) == 0xec8148 ? (__u32)(code >> 24) : 0;
}

// A prologue touches the stack, and then pushes %rbp and makes room, or makes room and stores %rbp.
WICK_GLOBAL int wick_state_of_frame(wick_walker* w) {
  if (!w) return WICK_WHOLE_FRAME;
  const __u64 before = wick_peek(w, WICK_IN_CODE, w->step.pc - 8);
  const __u64 code = wick_peek(w, WICK_IN_CODE, w->step.pc);
  const __u64 frame = WICK_JVM_STEP(w)->frame_bytes;
  const bool touches_stack = (code & 0x80000000ffffff) == 0x80000000248489;
  if (touches_stack || wick_returns(code) || wick_subtracted(code) + 8 == frame) return WICK_NO_FRAME;
  if ((__u8)code == 0x55 && (wick_subtracted(code >> 8) || wick_sets_frame_pointer(code >> 8)))
    return WICK_NO_FRAME;
  if (before >> 56 == 0x55 && wick_sets_frame_pointer(code)) return WICK_FRAME_RECORD;
  if (wick_subtracted(code) + 16 == frame && (before >> 56 == 0x55 || wick_sets_frame_pointer(before >> 40)))
    return WICK_FRAME_RECORD;
  if ((__u8)code == 0x5d && ((before >> 32 & 0xffffff) == 0xc48348 || (before >> 8 & 0xffffff) == 0xc48148))
    return WICK_FRAME_RECORD;  // add $N,%rsp and now pop %rbp
  if ((code & 0xff3fffff) == 0x242c8948 && wick_subtracted(before >> 8) + 8 == frame) return WICK_EMPTY_FRAME;
  const bool has_popped = (before & 0xff00ffffff000000) == 0x5d00c48348000000 ||
                          (before & 0xff00000000ffffff) == 0x5d00000000c48148;
  const bool has_left = before >> 56 == 0xc9 && (code & 0xfffdff) == 0x7f8149;
  return has_popped || has_left || wick_is_last_check(code, wick_peek(w, WICK_IN_CODE, w->step.pc + 8))
             ? WICK_NO_FRAME
             : WICK_WHOLE_FRAME;
}

WICK_GLOBAL int wick_leave_unbuilt_frame(wick_walker* w, __u64 frame_bytes) {
  if (!w) return WICK_END_GENERATED_CODE;
  const __u64 sp = w->step.sp + (frame_bytes ? frame_bytes : 8);
  return wick_leave_for_java(w, wick_stack_word(w, sp - 8), sp, w->step.fp);
}

// Whether the address in this slot follows a call of the blob, direct or through %r10.
WICK_GLOBAL int wick_has_called_blob(wick_walker* w, __u64 slot) {
  const __u64 address = wick_stack_word(w, slot);
  if (!w || !wick_code_heap_of(w, address)) return 0;
  const __u64 code = wick_load(w, address - 8, 8);
  const __u64 target =
      code >> 40 == 0xd2ff41 ? wick_load(w, address - 11, 8) : wick_target_of_call(code, address);
  return target - WICK_JVM_STEP(w)->blob < WICK_JVM_STEP(w)->blob_size;
}

// An adapter passes a call on to the interpreter or from it. On the way there it holds the return address in
// %rax for a while, and moves the stack pointer, which %r13 keeps. Before that, %r13 may still be just above
// an earlier call's return address.
WICK_GLOBAL int wick_leave_adapter(wick_walker* w) {
  if (!w) return WICK_END_GENERATED_CODE;
  const __u64 sp = w->step.sp;
  const __u64 r13 = wick_register(w, WICK_R13);
  const __u64 top = wick_stack_word(w, sp);
  const __u64 below_r13 = r13 - sp < WICK_LARGEST_STUB_FRAME ? wick_stack_word(w, r13 - 8) : top;
  const bool is_kept = r13 - sp < WICK_LARGEST_STUB_FRAME && !wick_is_in_interpreter(w, below_r13) &&
                       below_r13 != WICK_JVM(w)->call_stub_return;
  const __u64 rax = wick_register(w, WICK_AX);
  if (is_kept && wick_follows_java_call(w, rax)) return wick_leave_to(w, rax, r13, w->step.fp);
  return wick_follows_java_call(w, top) ? wick_leave_to(w, top, is_kept ? r13 : sp + 8, w->step.fp)
                                        : WICK_END_GENERATED_CODE;
}

// Some stubs keep a frame pointer and some have no frame, and nothing says which.
WICK_GLOBAL int wick_leave_interrupted_stub(wick_walker* w) {
  if (!w) return WICK_END_GENERATED_CODE;
  const __u64 sp = w->step.sp;
  const __u64 fp = w->step.fp;
  const bool has_record = fp - sp < WICK_LARGEST_STUB_FRAME;
  if (wick_blob_word(w, WICK_BLOB_NAME) == WICK_JVM(w)->adapter_name) return wick_leave_adapter(w);
  // Room that it has made and not yet filled may hold the return address of an earlier call.
  if (fp - sp < WICK_JVM_STEP(w)->frame_bytes && wick_has_called_blob(w, fp + 8))
    return wick_leave_by_record(w, fp);
  if (wick_has_called_blob(w, sp)) return wick_leave_unbuilt_frame(w, 0);
  if (wick_has_called_blob(w, sp + 8) || wick_sets_frame_pointer(wick_peek(w, WICK_IN_CODE, w->step.pc)))
    return wick_leave_by_record(w, sp);
  if (has_record && wick_has_called_blob(w, fp + 8)) return wick_leave_by_record(w, fp);
  const __u64 end = sp + WICK_JVM_STEP(w)->frame_bytes;
  if (end != sp && wick_has_called_blob(w, end - 8)) return wick_leave_by_record(w, end - 16);
  // A stub with a frame that was jumped to, as for deoptimisation, has any stale word on top.
  const __u64 top = end == sp ? wick_stack_word(w, sp) : 0;
  if (wick_follows_java_call(w, top)) return wick_leave_unbuilt_frame(w, 0);
  // Native code calls stubs too. An interpreted frame would have its caller's stack pointer below the record.
  if (has_record && (fp - sp < 64 || wick_stack_word(w, fp - 8) - fp >= WICK_LARGEST_FRAME) &&
      wick_ends_in_call(wick_load(w, wick_stack_word(w, fp + 8) - 8, 8)))
    return wick_leave_by_record(w, fp);
  return wick_ends_in_call(wick_load(w, top - 8, 8)) ? wick_leave_to(w, top, sp + 8, fp)
                                                     : WICK_END_GENERATED_CODE;
}

// Here sp is exact after any step.
static inline void wick_recover_sp_of_blob(wick_walker* w) { (void)w; }

// Whether an interrupted thread is in the stub that calls Java, and has its frame.
WICK_GLOBAL int wick_is_in_call_stub(wick_walker* w) {
  if (!w || w->step.pc - WICK_JVM(w)->call_stub_return + 256 >= 384) return 0;
  const __u64 code = wick_peek(w, WICK_IN_CODE, w->step.pc);
  return !wick_returns(code) && (__u8)code != 0x55 && !wick_sets_frame_pointer(code);
}

// For an interrupted interpreter, which may be on its way into a method or out of one. %r13 then has the
// caller's stack pointer, or on the way out %rbx. Returns WICK_FOR_THE_ENGINE if the frame at fp is the
// innermost, and else leaves for that.
WICK_GLOBAL int wick_reach_interpreted_frame(wick_walker* w, __u64 sp_at_call) {
  if (!w) return WICK_END_GENERATED_CODE;
  const __u64 sp = w->step.sp;
  const __u64 fp = w->step.fp;
  const __u64 r13 = wick_register(w, WICK_R13);
  const bool is_near = fp - sp < WICK_LARGEST_FRAME;
  if (fp - sp < (1 - wick_bytecode_slot(WICK_JVM(w))) * 8ULL) {
    const __u64 callers_sp = fp == sp ? r13 : wick_stack_word(w, fp - 8);
    if (callers_sp - fp < WICK_LARGEST_FRAME)
      return wick_leave_for_java(w, wick_stack_word(w, fp + 8), callers_sp, wick_stack_word(w, fp));
  }
  const __u64 rbx = wick_register(w, WICK_BX);
  if (is_near && sp_at_call && (sp_at_call == r13 || sp_at_call == rbx || sp_at_call - sp < 24))
    return WICK_FOR_THE_ENGINE;
  const bool is_entering = r13 - sp < WICK_LARGEST_FRAME;
  if (is_near && !sp_at_call && !is_entering) return WICK_FOR_THE_ENGINE;
  const __u64 callers_sp = is_entering ? r13 : rbx;
  __u64 address = wick_stack_word(w, sp);
  if (!wick_follows_java_call(w, address)) address = is_entering ? wick_register(w, WICK_AX) : r13;
  if (callers_sp - sp < WICK_LARGEST_FRAME && wick_follows_java_call(w, address))
    return wick_leave_to(w, address, callers_sp, fp);
  return is_near && !sp_at_call ? WICK_FOR_THE_ENGINE : WICK_END_GENERATED_CODE;
}
