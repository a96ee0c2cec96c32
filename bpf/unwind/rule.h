// How to get from one frame to its caller. Plain C, compiled into BPF and user space alike.
#pragma once

#include <linux/types.h>

#include "bpf/unwind/machine.h"

enum wick_rule_kind {
  // Nothing describes this code. The walk tries the frame pointer.
  WICK_RULE_NONE,
  // CFA = cfa_register + cfa_offset; caller's sp = CFA; return address = *(CFA - 8), or on arm64
  // *(CFA + ra_offset). The flags vary this.
  WICK_RULE_CFA,
  // A signal trampoline: sp points at the kernel's ucontext, which holds every interrupted register.
  WICK_RULE_SIGNAL,
  // The outermost frame of a process or thread.
  WICK_RULE_ROOT,
  // The file describes this code in a way that a rule cannot express.
  WICK_RULE_UNSUPPORTED,
};

enum wick_rule_flag {
  // CFA = *(cfa_register + cfa_offset) + cfa_addend. Realigned stacks and OpenSSL.
  WICK_CFA_DEREF = 1 << 0,
  // With WICK_CFA_DEREF: index_register * 8 is added to the address. OpenSSL's big numbers.
  WICK_CFA_INDEXED = 1 << 1,
  // return address = ra_register. vfork, and on arm64 every leaf and prologue.
  WICK_RA_IN_REGISTER = 1 << 2,
  // caller's bp = *(bp + bp_offset), also for an offset of 0; likewise bx = *(bp + bx_offset). Realigned
  // stacks.
  WICK_BP_FROM_BP = 1 << 3,
  WICK_BX_FROM_BP = 1 << 4,
  // The caller's value cannot be recovered.
  WICK_BP_LOST = 1 << 5,
  WICK_BX_LOST = 1 << 6,
  // At and just after the system call in clone: the new thread, where ax = 0, has no caller.
  WICK_ROOT_IF_AX_ZERO = 1 << 7,
  // arm64: bp_offset and ra_offset count from cfa_register. GCC saves both at the far end of a large frame.
  WICK_SAVES_FROM_REGISTER = 1 << 8,
  WICK_BP_SAVED = 1 << 9,
  // Go's call of C, on the thread's own stack. *(sp + cfa_addend) is the goroutine, and the word beside it
  // says how deep in that one's stack the frame lies. sp moves there before the rest of the rule applies.
  WICK_SP_OF_GOROUTINE = 1 << 10,
  // The return address is that of an instruction which a signal interrupted. Go's preemption. On arm64 the
  // handler has also pushed 16 bytes, which begin with the interrupted link register.
  WICK_RA_INTERRUPTED = 1 << 11,
  // With WICK_RULE_ROOT: the file says so of code that is not its entry point.
  WICK_ROOT_BY_CLAIM = 1 << 12,
  // Of the byte before the exit of a fiber or a signal handler. No call made such a return address, so the
  // frame is the code that it points at.
  WICK_PLANTED = 1 << 13,
};

struct wick_rule {
  __s32 cfa_offset;
  __s16 cfa_addend;
  __s16 bp_offset;  // caller's bp = *(CFA + bp_offset); 0: unchanged. On arm64: if WICK_BP_SAVED.
  union {
    __s16 bx_offset;  // x86-64: likewise. The dynamic loader's trampoline keeps its CFA in bx.
    __s16 ra_offset;  // arm64.
  };
  __u16 flags;
  __u8 kind;
  __u8 cfa_register;
  __u8 index_register;
  __u8 ra_register;
};
