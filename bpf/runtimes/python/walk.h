// The steps of a walk over CPython's threads and frames. Plain C, compiled into BPF and user space alike.
//
// A group is what one native call of the evaluator runs. A frame's position is the number of its instruction.
#pragma once

#include "bpf/hash.h"
#include "bpf/runtimes/python/layout.h"
#include "bpf/runtimes/shared.h"

union wick_python_object {
  __u64 words[32];
  __u32 halves[64];
  __u8 bytes[256];
};

struct wick_python_walk {
  struct wick_python_layout layout;
  __u64 interpreter;  // The next one to search.
  __u64 thread;
  __u64 thread_id;  // In the innermost pid namespace.
  __u64 frame;
  __u64 c_frame;
  __u64 code_type;  // The last that was found to be that of code.
  __u64 code_hash;
  __u64 instruction;
  union wick_python_object object;  // After a step that found a frame, its code.
};

// `base` is where offset 0 of the file would be.
static inline void wick_begin_threads(struct wick_python_walk* walk, const struct wick_process_memory* memory,
                                      __u64 base) {
  walk->interpreter = wick_word_at(memory, base + walk->layout.interpreters);
  walk->thread = 0;
}

// Moves to the next thread state, the newest first. Returns 0 after the last. The thread's own pointer to its
// state would not do: it is null while the thread is without the GIL, as in most waits.
static inline int wick_next_thread(struct wick_python_walk* walk, const struct wick_process_memory* memory) {
  if (walk->thread) walk->thread = wick_word_at(memory, walk->thread + walk->layout.thread_next);
  if (!walk->thread) {
    if (!walk->interpreter) return 0;
    walk->thread = wick_word_at(memory, walk->interpreter + walk->layout.interpreter_threads);
    walk->interpreter = wick_word_at(memory, walk->interpreter + walk->layout.interpreter_next);
  }
  walk->thread_id = walk->thread ? wick_word_at(memory, walk->thread + walk->layout.thread_id) : 0;
  return 1;
}

// Moves to the innermost frame of a thread state. Returns whether there is one.
static inline int wick_begin_frames(struct wick_python_walk* walk, const struct wick_process_memory* memory,
                                    __u64 thread) {
  const __u8 minor = walk->layout.minor_version;
  walk->c_frame = wick_word_at(memory, thread + walk->layout.thread_frame);
  walk->frame = minor >= 13 ? walk->c_frame : wick_word_at(memory, walk->c_frame + (minor == 11 ? 8 : 0));
  return walk->frame != 0;
}

// Early releases of 3.11 leave the parent's number in the state of a thread that has forked. For a main
// thread that is not listed, this is wick_begin_frames on the oldest state if that runs on the stack above
// `sp`.
static inline int wick_begin_forked_frames(struct wick_python_walk* walk,
                                           const struct wick_process_memory* memory, __u64 oldest, __u64 sp) {
  return walk->layout.minor_version == 11 && wick_begin_frames(walk, memory, oldest) &&
         walk->c_frame - sp < 8 << 20;
}

// A frame that is being set up can point anywhere, and no string of the program's may pass for a name. Only
// code has such sizes. The type's name would not do: it lies in a page that the kernel may reclaim.
static inline int wick_is_code_type(struct wick_python_walk* walk, const struct wick_process_memory* memory,
                                    __u64 type) {
  if (type == walk->code_type) return type != 0;
  if (wick_word_at(memory, type + 32) != walk->layout.code_instructions ||
      wick_word_at(memory, type + 40) != 2)
    return 0;
  walk->code_type = type;
  return 1;
}

// Sets walk->code_hash and walk->instruction. Returns whether the frame is one that Python would show.
static inline int wick_identify_code(struct wick_python_walk* walk, const struct wick_process_memory* memory,
                                     __u64 code, __u64 instruction) {
  const struct wick_python_layout* layout = &walk->layout;
  walk->code_hash = WICK_UNKNOWN_CODE;
  if (!wick_read_memory(memory, &walk->object, WICK_PYTHON_CODE_SIZE, code)) return 1;  // Swapped out.
  const __u64* words = walk->object.words;
  if (!wick_is_code_type(walk, memory, words[1])) return 0;
  const __u32 first_line = walk->object.halves[layout->code_first_line / 4];
  const __u64 length = words[2];
  // A frame that has not begun may point just before its first instruction.
  const __u64 next = (instruction + 2 - code - layout->code_instructions) / 2;
  if (first_line == 0 || next > length + 1) return 0;
  walk->instruction = next > 0 ? next - 1 : 0;

  // Code that is compiled, freed and compiled again can get all the same addresses, but not its name's hash.
  __u64 hash = wick_mix(code, wick_word_at(memory, words[layout->code_name / 8] + 24));
  hash = wick_mix(wick_mix(hash, words[layout->code_file / 8]), words[layout->code_lines / 8]);
  walk->code_hash =
      wick_mix(wick_mix(hash, words[layout->code_qualified_name / 8]), length << 32 | first_line);
  return 1;
}

// The group's anchor if `frame`, which was just read, is its last. Else 0.
static inline __u64 wick_leave_group(struct wick_python_walk* walk, const struct wick_process_memory* memory,
                                     __u64 frame) {
  // From 3.12 a frame without code, on the native stack, ends each group.
  const __u8 owner = walk->object.bytes[walk->layout.frame_owner];
  if (walk->layout.minor_version > 11) return owner >= 3 ? frame : 0;

  // In 3.11 a _PyCFrame is there. The coroutines that an exception is thrown through are marked as entries
  // too, from when they last ran.
  if (owner == 0) return 0;
  const __u64 anchor = walk->c_frame;
  const __u64 outer = wick_word_at(memory, anchor + 16);
  if (wick_word_at(memory, outer + 8) != walk->frame) return 0;
  walk->c_frame = outer;
  return anchor;
}

enum wick_python_step { WICK_PYTHON_END, WICK_PYTHON_NO_FRAME, WICK_PYTHON_FRAME };

// Moves on by one frame. After WICK_PYTHON_FRAME, the caller appends that. Once the stack is full, steps only
// look for the last group's anchor.
static inline enum wick_python_step wick_step_python(struct wick_python_walk* walk,
                                                     const struct wick_process_memory* memory,
                                                     struct wick_runtime_stack* stack) {
  const struct wick_python_layout* layout = &walk->layout;
  const __u64 frame = walk->frame;
  if (!frame || !wick_read_memory(memory, &walk->object, WICK_PYTHON_FRAME_SIZE, frame))
    return WICK_PYTHON_END;
  if (!wick_open_group(stack)) return WICK_PYTHON_END;
  walk->frame = walk->object.words[layout->frame_previous / 8];

  const __u64 anchor = wick_leave_group(walk, memory, frame);
  if (anchor) {
    wick_close_group(stack, anchor);
    if (layout->minor_version > 11) return WICK_PYTHON_NO_FRAME;
  }
  if (stack->is_cut) return WICK_PYTHON_NO_FRAME;
  const __u64 code = walk->object.words[layout->frame_code / 8] & ~3ULL;  // 3.14 tags the pointer.
  return wick_identify_code(walk, memory, code, walk->object.words[layout->frame_instruction / 8])
             ? WICK_PYTHON_FRAME
             : WICK_PYTHON_NO_FRAME;
}

// Appends the name (part 0) or the file (1) from a str object. Leaves it empty if that cannot be read.
static inline void wick_describe_text(const struct wick_python_walk* walk,
                                      const struct wick_process_memory* memory, struct wick_python_code* code,
                                      __u64 text, const int part) {
  const __u64 compact = 1 << 5;
  const __u64 ascii = 1 << 6;
  const __u64 state = wick_word_at(memory, text + 32);
  const __u64 width = state >> 2 & 7;
  const __u64 size = wick_at_most(wick_word_at(memory, text + 16) * width, WICK_MAX_CODE_TEXT);
  const __u64 more = walk->layout.minor_version == 11 ? 24 : 16;
  const __u64 from = text + walk->layout.ascii_header + (state & ascii ? 0 : more);
  __u8* to = code->bytes + (part == 0 ? 0 : wick_at_most(code->sizes[0], WICK_MAX_CODE_TEXT));
  code->widths[part] = width;
  code->sizes[part] = (state & compact) && wick_read_memory(memory, to, size, from) ? size : 0;
}

// Fills in the code of the frame that the last step found. Returns its size, or 0 without a name.
static inline __u64 wick_describe_code(const struct wick_python_walk* walk,
                                       const struct wick_process_memory* memory,
                                       struct wick_python_code* code) {
  const struct wick_python_layout* layout = &walk->layout;
  const __u64* words = walk->object.words;
  if (walk->code_hash == WICK_UNKNOWN_CODE) return 0;
  code->first_line = walk->object.halves[layout->code_first_line / 4];
  wick_describe_text(walk, memory, code, words[layout->code_qualified_name / 8], 0);
  if (code->sizes[0] == 0) return 0;
  wick_describe_text(walk, memory, code, words[layout->code_file / 8], 1);

  const __u64 lines = words[layout->code_lines / 8];
  const __u64 size = wick_at_most(wick_word_at(memory, lines + 16), WICK_MAX_CODE_LINES);
  const __u64 at = wick_at_most(code->sizes[0] + code->sizes[1], 2ULL * WICK_MAX_CODE_TEXT);
  code->sizes[2] = wick_read_memory(memory, code->bytes + at, size, lines + 32) ? size : 0;
  return __builtin_offsetof(struct wick_python_code, bytes) + at + code->sizes[2];
}
