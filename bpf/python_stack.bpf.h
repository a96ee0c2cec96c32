// Takes the running thread's Python frames, and weaves them into its native stack.
#pragma once

#include "bpf/interpreters.bpf.h"
#include "bpf/stack_ids.bpf.h"
#include "bpf/stack_memory.bpf.h"
#include "bpf/tasks.bpf.h"

#define REMEMBERED_THREADS 4096

// Where a thread's state was last found, by the thread's number. It is checked before each use.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, REMEMBERED_THREADS);
  __type(key, __u32);
  __type(value, __u64);
} python_threads SEC(".maps");

static __always_inline int wick_read_memory(const struct wick_process_memory* memory, void* to, __u32 size,
                                            __u64 from) {
  (void)memory;
  return bpf_probe_read_user(to, size, (void*)from) == 0;
}

static __always_inline void begin_python(struct python_scratch* python) {
  python->base = 0;
  python->is_taken = false;
  python->may_rewind = false;
  python->taken.stack.count = 0;
  python->taken.stack.woven = 0;
  python->taken.stack.is_cut = 0;
}

static long try_next_thread(__u64 step, struct loop* loop) {
  (void)step;
  struct python_scratch* python = &loop->s->python;
  if (!wick_next_thread(&python->walk, NULL)) return LOOP_BREAK;
  if (python->walk.thread) python->last_thread = python->walk.thread;
  if (python->walk.thread_id != python->tid) return LOOP_CONTINUE;
  python->is_listed = true;
  // A thread can have a state in several interpreters.
  return wick_begin_frames(&python->walk, NULL, python->walk.thread) ? LOOP_BREAK : LOOP_CONTINUE;
}

// Moves the walk to the thread's innermost frame. Returns whether it has one.
__noinline int find_python_thread(struct scratch* s) {
  if (!s) return 0;
  struct python_scratch* python = &s->python;
  python->tid = innermost_tid((struct task_struct*)s->task);
  const __u32 slot = s->key.tid % REMEMBERED_THREADS;
  __u64* remembered = bpf_map_lookup_elem(&python_threads, &slot);
  if (!remembered) return 0;
  wick_begin_threads(&python->walk, NULL, python->base);
  // With several interpreters, a thread may have entered a newer one since.
  const __u64 thread = *remembered;
  if (wick_word_at(NULL, python->walk.interpreter + python->walk.layout.interpreter_next) == 0 &&
      wick_word_at(NULL, thread + python->walk.layout.thread_id) == python->tid &&
      wick_begin_frames(&python->walk, NULL, thread)) {
    return 1;
  }
  python->walk.frame = 0;
  python->last_thread = 0;
  python->is_listed = false;
  struct loop loop = {s};
  bpf_loop(WICK_MAX_PYTHON_STEPS, try_next_thread, &loop, 0);
  if (python->walk.frame) {
    *remembered = python->walk.thread;
    return 1;
  }
  return !python->is_listed && s->key.tid == s->key.pid &&
         wick_begin_forked_frames(&python->walk, NULL, python->last_thread, s->walk.first_sp);
}

// Returns whether the ring took it.
__noinline int send_code(struct scratch* s) {
  if (!s || ring_is_fuller_than(3)) return 0;
  s->code.type = WICK_RECORD_CODE;
  s->code.epoch = epoch_of(s);
  const __u64 size = below(wick_describe_code(&s->python.walk, NULL, &s->code), sizeof(s->code) + 1);
  return size != 0 && bpf_ringbuf_output(&ring, &s->code, size, wake_if_filling()) == 0;
}

// Returns whether the daemon has the code of the frame that was just found.
static __always_inline int announce_code(struct scratch* s) {
  const __u64 mark = mark_of(s, WICK_RECORD_CODE, s->python.walk.code_id);
  __u64* sent = announcement_of(mark);
  if (sent && *sent == mark) return 1;
  if (!sent || !send_code(s)) return 0;
  *sent = mark;
  return 1;
}

// Returns a wick_python_step.
__noinline int take_python_frame(struct scratch* s) {
  if (!s) return WICK_PYTHON_END;
  struct python_scratch* python = &s->python;
  const enum wick_python_step step = wick_step_python(&python->walk, NULL, &python->taken.stack);
  if (step == WICK_PYTHON_FRAME) wick_append_frame(&python->walk, &python->taken.stack, announce_code(s));
  return step;
}

static long take_next_python_frame(__u64 step, struct loop* loop) {
  (void)step;
  return take_python_frame(loop->s) == WICK_PYTHON_END ? LOOP_BREAK : LOOP_CONTINUE;
}

// Once in a walk, after an interpreter was found.
static __always_inline void take_python_frames(struct scratch* s) {
  if (!s->python.base || s->python.is_taken) return;
  s->python.is_taken = true;
  struct loop loop = {s};
  if (find_python_thread(s)) bpf_loop(WICK_MAX_PYTHON_STEPS, take_next_python_frame, &loop, 0);
  forget_stretch(s);
}

static __always_inline __u64 next_python_word(const struct wick_python_stack* stack) {
  return stack->words[below(stack->woven, WICK_MAX_PYTHON_WORDS)];
}

static long weave_next_word(__u64 step, struct loop* loop) {
  (void)step;
  struct scratch* s = loop->s;
  struct wick_python_stack* stack = &s->python.taken.stack;
  if (stack->woven >= stack->count || s->stack.depth >= WICK_MAX_FRAMES - 1) return LOOP_BREAK;
  const __u64 word = next_python_word(stack);
  if (word & WICK_FRAME_IN_PYTHON) {
    append_frame(s, word);
  } else {
    const enum wick_group_place place = wick_place_group(word, stack->is_cut, &s->python.span);
    if (place == WICK_GROUP_LATER) return LOOP_BREAK;
    if (place == WICK_GROUP_PASSED && !s->python.has_gap) {
      append_gap(s);
      s->python.has_gap = true;
    }
  }
  stack->woven++;
  return LOOP_CONTINUE;
}

static __always_inline bool has_unwoven_frames(const struct scratch* s) {
  return s->python.taken.stack.woven < s->python.taken.stack.count;
}

// Appends the groups that belong in s->python.span. Returns whether frames had to be left out.
__noinline int weave_python_frames(struct scratch* s) {
  if (!s || !has_unwoven_frames(s)) return 0;
  const struct wick_python_stack* stack = &s->python.taken.stack;
  const __u64 word = next_python_word(stack);
  if (!(word & WICK_FRAME_IN_PYTHON) &&
      wick_place_group(word, stack->is_cut, &s->python.span) == WICK_GROUP_LATER)
    return 0;
  s->python.has_gap = false;
  struct loop loop = {s};
  bpf_loop(WICK_MAX_PYTHON_WORDS, weave_next_word, &loop, 0);
  return has_unwoven_frames(s) ? s->stack.depth >= WICK_MAX_FRAMES - 1 : stack->is_cut;
}

// For a walk that the daemon finishes. Returns whether the ring took what there is to send.
__noinline int send_python_frames(struct scratch* s) {
  if (!s) return 0;
  take_python_frames(s);
  if (!s->python.is_taken) return 1;
  struct wick_python_record* record = &s->python.taken;
  record->type = WICK_RECORD_PYTHON;
  record->id = s->stack.id;
  const __u64 size = offsetof(struct wick_python_record, stack.words) +
                     below(record->stack.count, WICK_MAX_PYTHON_WORDS + 1) * sizeof(__u64);
  return bpf_ringbuf_output(&ring, record, size, BPF_RB_NO_WAKEUP) == 0;
}
