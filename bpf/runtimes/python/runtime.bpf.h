// CPython's side of bpf/runtimes/interface.bpf.h.
#pragma once

#include "bpf/runtimes/interface.bpf.h"
#include "bpf/runtimes/python/versions.h"
#include "bpf/runtimes/python/walk.h"

#define REMEMBERED_THREADS 4096

struct python_thread {
  __u64 state;  // It is checked before each use.
  __u64 code_type;
};

// What was last found for a thread, by its number.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, REMEMBERED_THREADS);
  __type(key, __u32);
  __type(value, struct python_thread);
} python_threads SEC(".maps");

struct python_space {
  bool is_listed;
  __u32 tid;
  __u64 last_thread;
  struct wick_python_walk walk;
};
_Static_assert(sizeof(struct wick_python_code) <= sizeof(((struct wick_code_record*)0)->description), "");

__noinline int make_python_layout(struct scratch* s, __u64 minor) {
  return s && wick_make_python_layout((void*)s->runtime.facts.own, minor, s->taken.stack.words);
}

// The value of Py_Version may be in a page that was never touched, so 3.11 and 3.12 are told by a function
// that changed its name.
static __always_inline bool python_detect(struct scratch* s) {
  if (!FIND_EXPORT(s, "_PyEval_EvalFrameDefault")) return false;
  if (!FIND_EXPORT(s, "Py_Version") || !FIND_EXPORT(s, "_PyRuntime")) return true;
  const __u64 runtime = s->exports.found;
  __u64* words = s->taken.stack.words;  // No frames are there yet.
  if (bpf_probe_read_user(words, WICK_PYTHON_RUNTIME_WORDS * sizeof(*words), (void*)runtime)) {
    s->runtime.is_taken = true;  // The interpreter has not started, so there is nothing to take.
    return true;
  }
  __u64 minor = 0;
  if (words[0] == WICK_PYTHON_COOKIE) {
    minor = wick_minor_version(words[1]);
  } else if (FIND_EXPORT(s, "PyUnstable_Code_NewWithPosOnlyArgs")) {
    minor = 12;
  } else if (FIND_EXPORT(s, "PyCode_NewWithPosOnlyArgs")) {
    minor = 11;
  }
  if (make_python_layout(s, minor)) s->runtime.base = runtime;
  return true;
}

static long try_next_thread(__u64 step, struct loop* loop) {
  (void)step;
  struct python_space* python = OWN_SPACE(struct python_space, loop->s);
  if (!wick_next_thread(&python->walk, NULL)) return LOOP_BREAK;
  if (python->walk.thread) python->last_thread = python->walk.thread;
  if (python->walk.thread_id != python->tid) return LOOP_CONTINUE;
  python->is_listed = true;
  // A thread can have a state in several interpreters.
  return wick_begin_frames(&python->walk, NULL, python->walk.thread) ? LOOP_BREAK : LOOP_CONTINUE;
}

// Moves the walk to the thread's innermost frame, and tries `remembered` first. Returns whether it has one.
__noinline int find_python_thread(struct scratch* s, __u64 remembered) {
  if (!s) return 0;
  struct python_space* python = OWN_SPACE(struct python_space, s);
  python->tid = innermost_tid((struct task_struct*)s->task);
  wick_begin_threads(&python->walk, NULL, s->runtime.base);
  // With several interpreters, a thread may have entered a newer one since.
  if (wick_word_at(NULL, python->walk.interpreter + python->walk.layout.interpreter_next) == 0 &&
      wick_word_at(NULL, remembered + python->walk.layout.thread_id) == python->tid &&
      wick_begin_frames(&python->walk, NULL, remembered)) {
    python->walk.thread = remembered;
    return 1;
  }
  python->walk.frame = 0;
  python->last_thread = 0;
  python->is_listed = false;
  struct loop loop = {s};
  bpf_loop(WICK_MAX_RUNTIME_STEPS, try_next_thread, &loop, 0);
  if (python->walk.frame) return 1;
  return !python->is_listed && s->key.tid == s->key.pid &&
         wick_begin_forked_frames(&python->walk, NULL, python->last_thread, s->walk.first_sp);
}

__noinline int describe_python_code(struct scratch* s) {
  if (!s) return 0;
  return wick_describe_code(&OWN_SPACE(struct python_space, s)->walk, NULL, (void*)s->code.description);
}

// Returns a wick_python_step.
__noinline int take_python_frame(struct scratch* s) {
  if (!s) return WICK_PYTHON_END;
  struct wick_python_walk* walk = &OWN_SPACE(struct python_space, s)->walk;
  const enum wick_python_step step = wick_step_python(walk, NULL, &s->taken.stack);
  if (step == WICK_PYTHON_FRAME)
    append_runtime_frame(s, walk->code_hash, walk->instruction, describe_python_code);
  return step;
}

static long take_next_python_frame(__u64 step, struct loop* loop) {
  (void)step;
  return take_python_frame(loop->s) == WICK_PYTHON_END ? LOOP_BREAK : LOOP_CONTINUE;
}

static __always_inline void python_walk(struct scratch* s) {
  const __u32 slot = s->key.tid % REMEMBERED_THREADS;
  struct python_thread* remembered = bpf_map_lookup_elem(&python_threads, &slot);
  if (!remembered) return;
  struct wick_python_walk* walk = &OWN_SPACE(struct python_space, s)->walk;
  __builtin_memcpy(&walk->layout, s->runtime.facts.own, sizeof(walk->layout));
  walk->code_type = remembered->code_type;
  if (!find_python_thread(s, remembered->state)) return;
  struct loop loop = {s};
  bpf_loop(WICK_MAX_RUNTIME_STEPS, take_next_python_frame, &loop, 0);
  // CPUs share the cache line, so only a change is written.
  if (remembered->state != walk->thread || remembered->code_type != walk->code_type)
    *remembered = (struct python_thread){walk->thread, walk->code_type};
}
