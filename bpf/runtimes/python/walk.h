// The steps of a walk over CPython's threads and frames. Plain C, compiled into BPF and user space alike.
//
// A group is what one native call of the evaluator runs. A frame's position is the number of its instruction.
#pragma once

#include "bpf/runtimes/interpreter/interface.h"
#include "bpf/runtimes/python/layout.h"

// How much of a frame and of a code object is read.
#define PYTHON_FRAME_BYTES 80
#define PYTHON_OLD_FRAME_BYTES 112
#define PYTHON_CODE_BYTES 160

struct python_walk {
  __u64 interpreter;  // The next one to search.
  __u64 thread;
  __u64 frame;
  __u64 c_frame;
  __u64 code;
  __u64 instruction;
  __u64 copy;
  union {
    __u64 words[32];
    __u32 halves[64];
    __u8 bytes[256];
  } object;  // After a step that found a frame, its code.
};

#define PYTHON(w) WICK_AS(struct python_walk, (w)->script.own)
#define PYTHON_LAYOUT(w) WICK_AS(struct python_layout, (w)->script.facts)
#define PYTHON_OFFSET(w, field) (PYTHON_LAYOUT(w)->offsets[PYTHON_##field])
#define PYTHON_WORD(w, field) (PYTHON(w)->object.words[PYTHON_OFFSET(w, field) / 8 % 32])
#define PYTHON_HALF(w, field) (PYTHON(w)->object.halves[PYTHON_OFFSET(w, field) / 4 % 64])

// ---- Threads

WICK_INLINE void python_begin_threads(wick_walker* w) {
  PYTHON(w)->interpreter =
      wick_pointer(w, w->script.base + PYTHON_LAYOUT(w)->runtime + PYTHON_OFFSET(w, INTERPRETERS));
  PYTHON(w)->thread = 0;
}

// Moves to the next thread state, the newest first. Returns 0 after the last. The thread's own pointer to its
// state would not do: it is null while the thread is without the GIL, as in most waits.
WICK_INLINE int python_next_thread(wick_walker* w) {
  struct python_walk* walk = PYTHON(w);
  if (walk->thread) walk->thread = wick_pointer(w, walk->thread + PYTHON_OFFSET(w, THREAD_NEXT));
  if (walk->thread) return 1;
  if (!walk->interpreter) return 0;
  walk->thread = wick_pointer(w, walk->interpreter + PYTHON_OFFSET(w, INTERPRETER_THREADS));
  walk->interpreter = wick_pointer(w, walk->interpreter + PYTHON_OFFSET(w, INTERPRETER_NEXT));
  return 1;
}

// A pthread_t is the thread pointer on x86-64, and lies just below it on arm64.
WICK_INLINE bool python_is_id_of(__u64 id, __u64 thread_pointer) {
  return id && thread_pointer - id < WICK_PAGE_SIZE;
}

WICK_INLINE __u64 python_id_in(wick_walker* w, __u64 state) {
  return state ? wick_pointer(w, state + PYTHON_OFFSET(w, THREAD_ID)) : 0;
}

// Moves to the innermost frame of a thread state. Returns whether there is one.
WICK_INLINE int python_enter_thread(wick_walker* w, __u64 state) {
  struct python_walk* walk = PYTHON(w);
  const __u8 minor = PYTHON_LAYOUT(w)->minor;
  walk->frame = walk->c_frame = wick_pointer(w, state + PYTHON_OFFSET(w, THREAD_FRAME));
  if (minor == 11 || minor == 12) walk->frame = wick_pointer(w, walk->c_frame + (minor == 11 ? 8 : 0));
  // From 3.15 a state that runs nothing still has one frame.
  return walk->frame && (minor < 15 || wick_pointer(w, walk->frame + PYTHON_OFFSET(w, FRAME_PREVIOUS)));
}

WICK_GLOBAL int python_try_state(wick_walker* w, __u64 state) {
  return w && python_is_id_of(python_id_in(w, state), w->script.thread_pointer) &&
         python_enter_thread(w, state);
}

static long python_try_next_state(__u64 number, wick_walker** walker) {
  (void)number;
  wick_walker* w = *walker;
  if (!python_next_thread(w)) return 1;
  if (!python_try_state(w, PYTHON(w)->thread)) return 0;
  w->script.thread_hint = PYTHON(w)->thread;
  return 1;
}

WICK_GLOBAL int python_begin(wick_walker* w) {
  if (!w) return 0;
  if (w->script.is_thread_hint_sure) return python_try_state(w, w->script.thread_hint);
  python_begin_threads(w);
  // A thread can have a state in several interpreters, and may have entered a newer one since.
  if (wick_pointer(w, PYTHON(w)->interpreter + PYTHON_OFFSET(w, INTERPRETER_NEXT)) == 0 &&
      python_try_state(w, w->script.thread_hint))
    return 1;
  w->script.thread_hint = 0;
  wick_repeat(WICK_MAX_RUNTIME_STEPS, python_try_next_state, w);
  return w->script.thread_hint != 0;
}

// ---- Frames

// A frame that is being set up can point anywhere, and no string of the program's may pass for a name. Only
// code has such sizes. The type's name would not do: it lies in a page that the kernel may reclaim.
WICK_INLINE bool python_is_code_type(wick_walker* w, __u64 type) {
  const struct python_layout* layout = PYTHON_LAYOUT(w);
  __u64* known = &w->script.process_hints[0];
  if (type == *known) return type != 0;
  const __u64 sizes = type + layout->longer_header + 32;
  if (wick_pointer(w, sizes) != PYTHON_OFFSET(w, CODE_SIZE) ||
      wick_pointer(w, sizes + 8) != (layout->minor < 11 ? 0 : 2))
    return false;
  *known = type;
  return true;
}

// Sets the position. Returns whether it is in the code, which has `length` instructions.
WICK_INLINE bool python_find_position(wick_walker* w, __u64 length) {
  const struct python_walk* walk = PYTHON(w);
  const __u8 minor = PYTHON_LAYOUT(w)->minor;
  if (minor < 11) {
    const __s32 last = (__s32)walk->instruction;
    w->script.position = last < 0 ? 0 : last >> (minor == 9);
    return true;
  }
  __u64 first = walk->code + PYTHON_OFFSET(w, CODE_SIZE);
  if (walk->copy)
    first = wick_pointer(w, wick_pointer(w, walk->code + PYTHON_OFFSET(w, CODE_COPIES)) + 8 + 8 * walk->copy);
  // A frame that has not begun may point just before its first instruction.
  const __u64 next = (walk->instruction + 2 - first) / 2;
  w->script.position = next - 1 < length ? next - 1 : 0;
  return next <= length + 1 || walk->copy;
}

// Returns whether the frame is one that Python would show.
WICK_GLOBAL int python_identify_code(wick_walker* w) {
  if (!w) return 0;
  struct python_walk* walk = PYTHON(w);
  const struct python_layout* layout = PYTHON_LAYOUT(w);
  w->script.hash = WICK_UNKNOWN_CODE;
  if (!wick_read_memory(WICK_MEMORY(w), &walk->object, PYTHON_CODE_BYTES, walk->code))
    return 1;  // Swapped out.
  const __u64* header = &walk->object.words[layout->longer_header / 8 & 2];
  const __u64 first_line = PYTHON_HALF(w, CODE_FIRST_LINE);
  if (first_line == 0 || !python_is_code_type(w, header[1]) || !python_find_position(w, header[2])) return 0;

  // Code that is compiled, freed and compiled again can get all the same addresses, but not its name's hash.
  __u64 hash = wick_mix(walk->code, wick_pointer(w, PYTHON_WORD(w, CODE_NAME) + layout->longer_header + 24));
  hash = wick_mix(wick_mix(hash, PYTHON_WORD(w, CODE_FILE)), PYTHON_WORD(w, CODE_LINES));
  w->script.hash =
      wick_mix(wick_mix(hash, PYTHON_WORD(w, CODE_QUALIFIED_NAME)), header[2] << 32 | first_line);
  return 1;
}

// In 3.11 a _PyCFrame on the native stack ends each group. The coroutines that an exception is thrown through
// are marked as entries too, from when they last ran.
WICK_INLINE void python_leave_entry(wick_walker* w) {
  struct python_walk* walk = PYTHON(w);
  const __u64 outer = wick_pointer(w, walk->c_frame + 16);
  if (wick_pointer(w, outer + 8) != walk->frame) return;
  wick_close_group(&w->taken.stack, walk->c_frame);
  walk->c_frame = outer;
}

// Once the stack is full, steps only look for the last group's anchor.
WICK_GLOBAL int python_step(wick_walker* w) {
  if (!w) return WICK_SCRIPT_END;
  struct python_walk* walk = PYTHON(w);
  struct wick_runtime_stack* stack = &w->taken.stack;
  const __u8 minor = PYTHON_LAYOUT(w)->minor;
  const __u64 frame = walk->frame;
  if (!frame || !wick_read_memory(WICK_MEMORY(w), &walk->object,
                                  minor < 11 ? PYTHON_OLD_FRAME_BYTES : PYTHON_FRAME_BYTES, frame))
    return WICK_SCRIPT_END;
  walk->frame = PYTHON_WORD(w, FRAME_PREVIOUS);
  const __u8 owner = walk->object.bytes[PYTHON_OFFSET(w, FRAME_OWNER) % 256];
  // From 3.12 a frame without code, on the native stack, ends each group.
  if (minor > 11 && owner >= 3) {
    if (stack->group) wick_close_group(stack, frame);
    return WICK_SCRIPT_NO_FRAME;
  }
  if (!wick_open_group(stack)) return WICK_SCRIPT_END;
  if (minor < 11) wick_close_group(stack, 0);
  if (minor == 11 && owner) python_leave_entry(w);
  if (stack->is_cut) return WICK_SCRIPT_NO_FRAME;
  walk->code = PYTHON_WORD(w, FRAME_CODE) & ~3ULL;  // 3.14 tags the pointer.
  walk->instruction = PYTHON_WORD(w, FRAME_INSTRUCTION);
  walk->copy = PYTHON_OFFSET(w, FRAME_COPY) ? PYTHON_HALF(w, FRAME_COPY) : 0;
  return python_identify_code(w) ? WICK_SCRIPT_FRAME : WICK_SCRIPT_NO_FRAME;
}

WICK_INLINE int python_put_str(wick_walker* w, __u64 text) {
  const struct python_layout* layout = PYTHON_LAYOUT(w);
  const __u64 compact = 1 << 5;
  const __u64 ascii = 1 << 6;
  __u64 state = wick_field(w, text + layout->longer_header + 32, 4);
  if (layout->longer_header && layout->minor >= 14) state >>= 6;
  const __u64 width = state >> 2 & 7;
  const __u64 size = state & compact ? wick_pointer(w, text + layout->longer_header + 16) * width : 0;
  const __u64 more = layout->minor <= 11 ? 24 : 16;
  return wick_put_text(w, text + PYTHON_OFFSET(w, ASCII_SIZE) + (state & ascii ? 0 : more), size, width);
}

// The minor version, the first line, the qualified name, the file and the line table.
WICK_GLOBAL int python_describe(wick_walker* w) {
  if (!w || w->script.hash == WICK_UNKNOWN_CODE) return 0;
  wick_put_number(w, PYTHON_LAYOUT(w)->minor);
  wick_put_number(w, PYTHON_HALF(w, CODE_FIRST_LINE));
  if (!python_put_str(w, PYTHON_WORD(w, CODE_QUALIFIED_NAME))) return 0;
  python_put_str(w, PYTHON_WORD(w, CODE_FILE));
  const __u64 lines = PYTHON_WORD(w, CODE_LINES) + PYTHON_LAYOUT(w)->longer_header;
  wick_put_table(w, lines + 32, wick_pointer(w, lines + 16));
  return 1;
}
