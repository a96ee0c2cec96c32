// Which architecture's stacks are walked, and the registers of each by DWARF's numbers. A BPF program is told
// its architecture by the build, and so is a test of one architecture's step on another.
#pragma once

#if defined(__aarch64__) && !defined(WICK_ARM64)
#define WICK_ARM64
#endif

enum wick_arm64_register {
  WICK_ARM64_X0 = 0,
  WICK_ARM64_FP = 29,
  WICK_ARM64_LR = 30,
  WICK_ARM64_SP = 31,
  WICK_ARM64_REGISTERS,
};

#ifdef WICK_ARM64
#define WICK_WALKS_32_BIT 0

// AX holds a system call's result, and BP is the frame pointer.
enum wick_register {
  WICK_AX = WICK_ARM64_X0,
  WICK_BP = WICK_ARM64_FP,
  WICK_SP = WICK_ARM64_SP,
  WICK_REGISTERS,
};
#else
#define WICK_WALKS_32_BIT 1

enum wick_register {
  WICK_AX,
  WICK_DX,
  WICK_CX,
  WICK_BX,
  WICK_SI,
  WICK_DI,
  WICK_BP,
  WICK_SP,
  WICK_R8,
  WICK_R9,
  WICK_R10,
  WICK_R11,
  WICK_R12,
  WICK_R13,
  WICK_R14,
  WICK_R15,
  WICK_REGISTERS,
};
#endif
