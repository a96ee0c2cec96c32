// The few instructions that a walk must know in code without a table. Each function takes eight
// bytes of code as a little-endian word.
#pragma once

#include <linux/types.h>

#include "bpf/unwind/machine.h"

#ifdef WICK_ARM64

#define WICK_INSTRUCTION_ALIGNMENT 4

// add x29, sp, #N
static inline int wick_sets_frame_pointer(__u64 code) { return (code & 0xffc003ff) == 0x910003fd; }

// ret, retaa or retab
static inline int wick_returns(__u64 code) {
  return (__u32)code == 0xd65f03c0 || (code & 0xfffffbff) == 0xd65f0bff;
}

// Of the `bl` that `code` ends in, just before `address`. Else 0.
static inline __u64 wick_target_of_call(__u64 code, __u64 address) {
  return code >> 58 == 0x25 ? address - 4 + ((__s64)(code >> 32 << 38) >> 36) : 0;
}

// Of the b.cond, cbz or cbnz that `code` begins with, at `address`. Else 0.
static inline __u64 wick_target_of_branch(__u64 code, __u64 address) {
  const int is_branch = (code & 0xff000010) == 0x54000000 || (code & 0x7e000000) == 0x34000000;
  return is_branch ? address + ((__s64)(code >> 5 << 45) >> 43) : 0;
}

// bl or blr
static inline int wick_ends_in_call(__u64 code) {
  return code >> 58 == 0x25 || (code >> 32 & 0xfffffc1f) == 0xd63f0000;
}

#else

#define WICK_INSTRUCTION_ALIGNMENT 1

// mov %rsp,%rbp in either encoding, or lea N(%rsp),%rbp
static inline int wick_sets_frame_pointer(__u64 code) {
  return (code & 0xffffff) == 0xe58948 || (code & 0xffffff) == 0xec8b48 || (code & 0xff3fffff) == 0x242c8d48;
}

static inline int wick_returns(__u64 code) { return (code & 0xff) == 0xc3; }

// Of the direct call that `code` ends in, just before `address`. Else 0.
static inline __u64 wick_target_of_call(__u64 code, __u64 address) {
  return (code >> 24 & 0xff) == 0xe8 ? address + ((__s64)code >> 32) : 0;
}

// Of the far conditional jump that `code` begins with, at `address`. Else 0.
static inline __u64 wick_target_of_branch(__u64 code, __u64 address) {
  return (code & 0xf0ff) == 0x800f ? address + 6 + (__s32)(code >> 16) : 0;
}

// An indirect call is ff /2, and takes 2, 3, 4, 6 or 7 bytes.
static inline int wick_ends_in_call(__u64 code) {
  const __u64 opcode = 0x38ff;
  const __u64 call = 0x10ff;
  return (code >> 24 & 0xff) == 0xe8 || (code >> 48 & opcode) == call || (code >> 40 & opcode) == call ||
         (code >> 32 & opcode) == call || (code >> 16 & opcode) == call || (code >> 8 & opcode) == call;
}

#endif
