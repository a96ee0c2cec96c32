// The registers that the kernel saves when it is entered.
#pragma once

#include "bpf/kernel_types.h"
#include "bpf/shared.h"

// Fixed by the ptrace ABI, so it needs no relocation. On arm64 that ends at pstate, but the rest is as in
// Linux 6.1 to 6.12.
struct saved_registers {
#ifdef WICK_ARM64
  __u64 x[WICK_REGISTERS];  // The last is sp.
  __u64 pc, pstate, orig_x0;
  __s32 system_call;
#else
  __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp, ss;
#endif
};

#ifdef WICK_ARM64

// The bits of a user address. Pointer authentication puts a signature into the others.
const volatile __u64 address_mask;

static __always_inline bool in_user_mode(const struct saved_registers* saved) {
  return (saved->pstate & 0xf) == 0;
}

static __always_inline bool is_32_bit(const struct saved_registers* saved) { return saved->pstate & 0x10; }

static __always_inline __u64* program_counter(struct saved_registers* saved) { return &saved->pc; }

static __always_inline bool is_breakpoint(__u64 address) {
  const __u32 brk_5 = 0xd42000a0;
  __u32 instruction = 0;
  bpf_probe_read_user(&instruction, sizeof(instruction), (void*)address);
  return instruction == brk_5;
}

static __always_inline void begin_walk(struct wick_walk* walk, const struct saved_registers* saved) {
  // In a system call pc is already past the instruction, and perhaps past the function's last rule.
  walk->pc = saved->pc - (saved->system_call >= 0);
  __builtin_memcpy(walk->registers, saved->x, sizeof(saved->x));
  walk->first_sp = saved->x[WICK_SP];
  walk->address_mask = address_mask;
  walk->known = WICK_ALL_REGISTERS;
  walk->saved = 0;
  walk->by_frame_pointer = 0;
  walk->is_32_bit = is_32_bit(saved);
}

#else

static __always_inline bool in_user_mode(const struct saved_registers* saved) { return (saved->cs & 3) != 0; }

static __always_inline bool is_32_bit(const struct saved_registers* saved) {
  const __u16 user32_cs = 0x23;
  return (__u16)saved->cs == user32_cs;
}

static __always_inline __u64* program_counter(struct saved_registers* saved) { return &saved->ip; }

static __always_inline bool is_breakpoint(__u64 address) {
  const __u8 int3 = 0xcc;
  __u8 byte = 0;
  bpf_probe_read_user(&byte, 1, (void*)address);
  return byte == int3;
}

static __always_inline void begin_walk(struct wick_walk* walk, const struct saved_registers* saved) {
  // In a system call ip is already past the instruction, and perhaps past the function's last rule.
  const bool in_system_call = (__s64)saved->orig_ax >= 0;
  walk->pc = saved->ip - in_system_call;
  walk->registers[WICK_AX] = saved->ax;
  walk->registers[WICK_DX] = saved->dx;
  walk->registers[WICK_CX] = saved->cx;
  walk->registers[WICK_BX] = saved->bx;
  walk->registers[WICK_SI] = saved->si;
  walk->registers[WICK_DI] = saved->di;
  walk->registers[WICK_BP] = saved->bp;
  walk->registers[WICK_SP] = saved->sp;
  walk->registers[WICK_R8] = saved->r8;
  walk->registers[WICK_R9] = saved->r9;
  walk->registers[WICK_R10] = saved->r10;
  walk->registers[WICK_R11] = saved->r11;
  walk->registers[WICK_R12] = saved->r12;
  walk->registers[WICK_R13] = saved->r13;
  walk->registers[WICK_R14] = saved->r14;
  walk->registers[WICK_R15] = saved->r15;
  walk->first_sp = saved->sp;
  walk->known = WICK_ALL_REGISTERS;
  walk->saved = 0;
  walk->by_frame_pointer = 0;
  walk->is_32_bit = is_32_bit(saved);
}

#endif
