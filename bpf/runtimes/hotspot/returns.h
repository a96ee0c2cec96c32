// Whether a word of the stack is the way back into Java code. Plain C, compiled into BPF and user space
// alike.
#pragma once

#include "bpf/runtimes/hotspot/blobs.h"

#define WICK_LARGEST_STUB_FRAME 4096

enum wick_frame_state {
  WICK_NO_FRAME,
  WICK_FRAME_RECORD,  // Only the caller's frame pointer and the return address, at sp.
  WICK_EMPTY_FRAME,   // It has its size, but nothing is saved in it.
  WICK_WHOLE_FRAME,
};

// The interpreter calls by a jump.
WICK_GLOBAL int wick_follows_java_call(wick_walker* w, __u64 address) {
  if (!w || !wick_code_heap_of(w, address)) return 0;
  return wick_is_in_interpreter(w, address) || address == WICK_JVM(w)->return_barrier ||
         wick_ends_in_call(wick_load(w, address - 8, 8));
}

// As wick_leave_to(). Only the JVM's own code calls a Java method.
WICK_GLOBAL int wick_leave_for_java(wick_walker* w, __u64 address, __u64 sp, __u64 fp) {
  if (!w || !wick_code_heap_of(w, wick_without_signature(w, address))) return WICK_END_GENERATED_CODE;
  return wick_leave_to(w, address, sp, fp);
}
