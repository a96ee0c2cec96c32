// Finds the anchors of CRuby's groups. Plain C, compiled into BPF and user space alike.
//
// Each call of the evaluator has a tag on the native stack, for exceptions to jump to. Other functions have
// tags in the same chain, but only the evaluator sets their result to nil. One that has that value from an
// earlier use of its memory resumes at another address.
#pragma once

#include "bpf/runtimes/ruby/objects.h"

// Of the C library's jmp_buf.
#ifdef WICK_ARM64
#define RUBY_JUMP_BUFFER 312
#define RUBY_JUMP_ADDRESS 88
#else
#define RUBY_JUMP_BUFFER 200
#define RUBY_JUMP_ADDRESS 56
#endif

// Moves past the next tag. Returns whether that was the evaluator's.
WICK_INLINE bool ruby_take_tag(wick_walker* w) {
  struct ruby_tags* tags = &RUBY(w)->tags;
  __u64* words = RUBY(w)->object;
  const struct wick_runtime_stack* stack = &w->taken.stack;
  const __u64 tag = tags->last = tags->next;
  wick_read_memory(WICK_MEMORY(w), words, 8 * sizeof(*words), tag);
  // Most builds use the compiler's own setjmp, whose five words have the address second.
  const bool is_short = words[3] - stack->code_start < stack->code_end - stack->code_start;
  tags->next = is_short ? words[7] : wick_pointer(w, tag + 16 + RUBY_JUMP_BUFFER);
  if (tags->next <= tag) tags->next = 0;
  if (words[1] != RUBY_LAYOUT(w)->nil) return false;
  const __u64 resume = is_short ? words[3] : wick_pointer(w, tag + 16 + RUBY_JUMP_ADDRESS);
  if (!tags->resume) tags->resume = resume;
  return resume == tags->resume;
}

static long ruby_count_tag(__u64 number, wick_walker** walker) {
  (void)number;
  struct ruby_tags* tags = &RUBY(*walker)->tags;
  if (!tags->next) return 1;
  if (ruby_take_tag(*walker)) tags->count++;
  return 0;
}

static long ruby_anchor_next(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  struct ruby_tags* tags = &RUBY(w)->tags;
  if (tags->wanted && tags->next) {
    if (ruby_take_tag(w)) tags->wanted--;
    return 0;
  }
  if (tags->word >= w->taken.stack.count) return 1;
  __u64* word = &w->taken.stack.words[wick_at_most(tags->word++, WICK_MAX_RUNTIME_WORDS - 1)];
  if (!wick_is_anchor(*word)) return 0;
  *word = tags->last & (WICK_FRAME_GAP - 1);
  if (tags->merged) {
    tags->merged--;
  } else {
    tags->wanted = 1;
  }
  return 0;
}

// Call it after the last frame. A group's frames are pushed before its tag and popped before it, so the two
// chains are matched from their outer end. Methods in C that no evaluator has called go with the outermost
// tag of any kind.
WICK_INLINE void ruby_anchor_groups(wick_walker* w) {
  struct ruby_walk* walk = RUBY(w);
  struct ruby_tags* tags = &walk->tags;
  struct wick_runtime_stack* stack = &w->taken.stack;
  __builtin_memset(tags, 0, sizeof(*tags));
  tags->next = walk->context.tag;
  tags->resume = w->script.process_hints[RUBY_EVALUATOR_RESUME];
  wick_repeat(WICK_MAX_RUNTIME_STEPS, ruby_count_tag, w);

  const __u32 groups = stack->is_cut ? tags->count : stack->groups - (stack->group != 0);
  if (!stack->is_cut && groups == tags->count && groups > 1)
    w->script.process_hints[RUBY_EVALUATOR_RESUME] = tags->resume;
  tags->next = walk->context.tag;
  tags->wanted = 1 + (tags->count > groups ? tags->count - groups : 0);
  tags->merged = groups > tags->count ? groups - tags->count : 0;
  wick_repeat(WICK_MAX_RUNTIME_STEPS + WICK_MAX_RUNTIME_WORDS, ruby_anchor_next, w);
}
