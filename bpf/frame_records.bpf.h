// Notices where a step by the frame pointer has passed over a caller.
//
// A function that has set up no frame record leaves the frame pointer at its caller's, or at an older one.
// Its own return address then lies between the stack pointer and that record. So do stale ones, which is why
// the code must show as well that no record was set up.
#pragma once

#include "bpf/stack_memory.bpf.h"
#include "bpf/unwind/instructions.h"
#include "bpf/unwind/walker.h"

#define SEARCHED_WORDS 32
#define LOCAL_CALL 16  // A call over so few bytes stays in its function.

// The places where the return address may be: the link register, then the top of the stack.
static __always_inline __u64 candidate(struct scratch* s, __u64 number) {
  __u64 word = s->left.link;
  if (number > 0 && !wick_read_stack(&s->stretch, s->left.sp + (number - 1) * sizeof(word), &word)) return 0;
#ifdef WICK_ARM64
  word &= address_mask;
#endif
  return word;
}

static __always_inline __u64 code_at(__u64 address) {
  __u64 code = 0;
  bpf_probe_read_user(&code, sizeof(code), (void*)address);
  return code;
}

// Lowers s->left.length to the distance from the nearest function that was called directly.
static long find_direct_call(__u64 number, struct loop* loop) {
  struct left_frame* left = &loop->s->left;
  const __u64 address = candidate(loop->s, number);
  if (address < left->start || address >= left->end) return LOOP_CONTINUE;
  const __u64 target = wick_target_of_call(code_at(address - sizeof(__u64)), address);
  if (target - address > LOCAL_CALL && left->pc - target < left->length) left->length = left->pc - target;
  return LOOP_CONTINUE;
}

static long find_call_from_outside(__u64 number, struct loop* loop) {
  struct left_frame* left = &loop->s->left;
  const __u64 address = candidate(loop->s, number);
  if (address >= left->start && address < left->end) return LOOP_CONTINUE;
  left->is_found = wick_ends_in_call(code_at(address - sizeof(__u64)));
  return left->is_found ? LOOP_BREAK : LOOP_CONTINUE;
}

static long find_prologue(__u64 step, struct loop* loop) {
  struct scratch* s = loop->s;
  const __u8* at =
      &s->code_before[below(s->left.length - (step + 1) * WICK_INSTRUCTION_ALIGNMENT, SEARCHED_CODE)];
  s->left.is_found = wick_sets_frame_pointer(at[0] | at[1] << 8 | at[2] << 16 | (__u32)at[3] << 24);
  return s->left.is_found ? LOOP_BREAK : LOOP_CONTINUE;
}

// Whether the `length` bytes before the frame's instruction are there, and do not set the frame pointer.
__noinline int lacks_prologue(struct scratch* s, __u64 length) {
  if (!s) return 0;
  length = below(length, SEARCHED_CODE + 1);
  s->left.length = length;
  s->left.is_found = false;
  if (bpf_probe_read_user(s->code_before, length + sizeof(__u32), (void*)(s->left.pc - length))) return 0;
  struct loop loop = {s};
  bpf_loop(length / WICK_INSTRUCTION_ALIGNMENT, find_prologue, &loop, 0);
  return !s->left.is_found;
}

// Whether the record that the last step followed was not that of s->left. With `may_be_entry`, code with a
// table comes next, which calls generated code through a pointer.
__noinline int followed_older_record(struct scratch* s, bool may_be_entry) {
  if (!s) return 0;
  struct left_frame* left = &s->left;
  const __u64 size = s->walk.registers[WICK_SP] - 2 * sizeof(__u64) - left->sp;
  if (size > WICK_LARGEST_FRAME) return 0;  // The record is on another stack.
  if (left->is_leaf && wick_returns(code_at(left->pc))) return 1;

  const __u64 candidates = 1 + below(size / sizeof(__u64), SEARCHED_WORDS);
  struct loop loop = {s};
  left->length = SEARCHED_CODE;
  bpf_loop(candidates, find_direct_call, &loop, 0);
  if (left->length < SEARCHED_CODE) return lacks_prologue(s, left->length);
  if (!may_be_entry || !lacks_prologue(s, left->pc - left->start)) return 0;
  bpf_loop(candidates, find_call_from_outside, &loop, 0);
  return left->is_found;
}

// Call it before each step from or to code without a rule. It checks the first and the last step of a chain
// of frame pointers, and appends a gap if need be.
__noinline int check_frame_record(struct scratch* s, bool may_have_rule) {
  if (!s) return 0;
  const struct wick_walk* walk = &s->walk;
  if (walk->by_frame_pointer && (s->left.is_first || may_have_rule) &&
      followed_older_record(s, may_have_rule))
    wick_append_gap(s);
  s->left = (struct left_frame){.pc = walk->pc & -WICK_INSTRUCTION_ALIGNMENT,
                                .sp = walk->registers[WICK_SP],
                                .start = s->mapping.range.start,
                                .end = s->mapping.range.end,
                                .is_leaf = s->stack.depth == 0,
                                .is_first = !walk->by_frame_pointer};
#ifdef WICK_ARM64
  if (s->left.is_leaf) s->left.link = walk->registers[WICK_ARM64_LR];
#endif
  return 0;
}
