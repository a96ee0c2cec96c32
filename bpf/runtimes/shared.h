// What an interpreter's walk starts from and what it yields. Plain C, compiled into BPF and user space alike:
// the kernel side walks a running thread, and the daemon one that is still waiting.
//
// Each native call of an interpreter runs a group of its frames. Most keep some record of that on the native
// stack. The record's address, the group's anchor, tells which native frame the group belongs to, so no
// function has to be recognised.
#pragma once

#include "bpf/frame.h"

enum wick_evaluator_flag {
  WICK_GROUP_FOR_EACH_CALL = 1,  // Groups have no anchors.
  WICK_CALLS_ITSELF = 2,         // Through one other function, and then goes on with the same group.
};

// The native function that runs an interpreter's frames, and the code that it generates to do so.
struct wick_evaluator {
  // File offsets. The second part is what the compiler has moved away as rarely used.
  __u32 start[2];
  __u32 size[2];
  __u32 buffer_unit;  // Its generated code is mapped in multiples of this size. 0 if there is none.
  // That code's return address is in one of so many slots. With 0 it runs in the evaluator's own frame.
  __u16 return_slots;
  __u16 flags;
};

// What detection has found in a runtime's file. It follows that file's unwind table.
struct wick_runtime_facts {
  __u32 kind;
  __u32 landmark;         // The file offset of any of its code. That picks the mapping which gives the base.
  __u32 unknown_version;  // Unless 0, it cannot be walked, and this says which it is.
  __u32 unused;
  struct wick_evaluator evaluator;
  __u64 own[30];  // Offsets and the like, which only the runtime reads.
  // For an engine. These file offsets hold code that is stepped like generated code.
  __u32 own_code;
  __u32 own_code_end;
};

#define WICK_INTERPRETER_WORDS 7

// The first of them, which are all that an interpreter has.
struct wick_interpreter_facts {
  __u32 kind;
  __u32 landmark;
  __u32 unknown_version;
  __u32 unused;
  struct wick_evaluator evaluator;
  __u64 own[WICK_INTERPRETER_WORDS];
};

#define WICK_MAX_TEXT 1024
#define WICK_MAX_RUNTIME_WORDS 1000
#define WICK_MAX_RUNTIME_STEPS 4096  // Over threads, and over frames.

// A thread's interpreted frames, the leaf first, each group preceded by its anchor.
struct wick_runtime_stack {
  __u32 count;
  __u16 group;  // 1 more than the place of the anchor that is still to be found, or 0.
  __u8 kind;
  __u8 is_cut;  // There were more.
  // For bpf/unwind/weave.h.
  __u16 woven;  // So many words are in the native stack already.
  __u16 woven_at_rewind;
  __u16 may_rewind;
  __u16 groups;
  // Of an interpreter.
  struct wick_evaluator evaluator;
  __u64 code_start;
  __u64 code_end;
  __u64 first_code_frame;  // That of `code_start`.
  __u64 words[WICK_MAX_RUNTIME_WORDS];
};

// What the runtime needs to name the frames of one piece of code. The record ends after `size` bytes of it.
struct wick_code_record {
  __u32 type;
  __u32 epoch;
  __u64 id;  // Of wick_code_frame().
  __u32 size;
  __u32 tid;  // Of a thread whose memory has the rest.
  __u8 description[(10 << 10) + 64];
};

// Returns whether it could be read, and else leaves zeros. What it reads may be anything.
struct wick_process_memory;
#ifdef __bpf__
static __always_inline int wick_read_memory(const struct wick_process_memory* memory, void* to, __u32 size,
                                            __u64 from) {
  (void)memory;
  return bpf_probe_read_user(to, size, (void*)from) == 0;
}
#else
int wick_read_memory(const struct wick_process_memory* memory, void* to, __u32 size, __u64 from);
#endif

// 0 if it cannot be read.
static inline __u64 wick_word_at(const struct wick_process_memory* memory, __u64 address) {
  __u64 word = 0;
  return wick_read_memory(memory, &word, sizeof(word), address) ? word : 0;
}

// An index or a size that is at most `most`, in a form that the compiler cannot separate from its check.
static inline __u64 wick_at_most(__u64 value, __u64 most) {
  __asm__ volatile("" : "+r"(value));
  if (value > most) value = most;
  __asm__ volatile("" : "+r"(value));
  return value;
}

static inline int wick_is_anchor(__u64 word) { return word >> WICK_FRAME_KIND_SHIFT == 0; }

static inline void wick_clear_runtime_stack(struct wick_runtime_stack* stack) {
  __builtin_memset(stack, 0, __builtin_offsetof(struct wick_runtime_stack, words));
}

static inline void wick_append_word(struct wick_runtime_stack* stack, __u64 word) {
  if (stack->count >= WICK_MAX_RUNTIME_WORDS) {
    stack->is_cut = 1;
  } else {
    stack->words[wick_at_most(stack->count++, WICK_MAX_RUNTIME_WORDS - 1)] = word;
  }
}

// Begins a group unless one is open. Returns 0 if there is no room for it.
static inline int wick_open_group(struct wick_runtime_stack* stack) {
  if (stack->group) return 1;
  wick_append_word(stack, 0);
  stack->group = stack->count;
  stack->groups += !stack->is_cut;
  return !stack->is_cut;
}

static inline void wick_close_group(struct wick_runtime_stack* stack, __u64 anchor) {
  stack->words[wick_at_most(stack->group - 1, WICK_MAX_RUNTIME_WORDS - 1)] = anchor & (WICK_FRAME_GAP - 1);
  stack->group = 0;
}

// `code` is of wick_code_frame(). A frame whose code the daemon does not get has no name.
static inline void wick_append_runtime_frame(struct wick_runtime_stack* stack, __u64 code, __u64 position,
                                             int is_described) {
  wick_append_word(stack, is_described ? code | wick_at_most(position, WICK_LAST_POSITION)
                                       : wick_code_frame(stack->kind, WICK_UNKNOWN_CODE));
}
