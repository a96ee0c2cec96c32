// Has the interpreter in s->runtime take the running thread's frames.
#pragma once

#include "bpf/announcements.bpf.h"
#include "bpf/runtime_list.h"
#include "bpf/runtimes/interpreter/interface.h"
#include "bpf/stack_memory.bpf.h"
#include "bpf/tasks.bpf.h"

#define HINTED_PROCESSES 1024
#define HINTED_THREADS 4096

struct process_hints {
  __u64 mark;  // Of the process.
  __u64 words[WICK_PROCESS_HINTS];
};

// Each by its number.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, HINTED_PROCESSES);
  __type(key, __u32);
  __type(value, struct process_hints);
} process_hints SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, HINTED_THREADS);
  __type(key, __u32);
  __type(value, __u64);
} thread_hints SEC(".maps");

// Before a walk it fetches them, and after it puts them back.
__noinline int exchange_hints(struct scratch* s, bool is_after) {
  if (!s) return 0;
  __u32 slot = s->key.pid % HINTED_PROCESSES;
  struct process_hints* process = bpf_map_lookup_elem(&process_hints, &slot);
  slot = s->key.tid % HINTED_THREADS;
  __u64* thread = bpf_map_lookup_elem(&thread_hints, &slot);
  if (!process || !thread) return 0;
  struct wick_script_walk* script = &s->script;
  const __u64 mark = wick_mix(id_of_process(s), script->base);
  if (!is_after) {
    script->thread_hint = *thread;
    const __u64 kept = -(__u64)(process->mark == mark);
    for (int i = 0; i < WICK_PROCESS_HINTS; i++) script->process_hints[i] = process->words[i] & kept;
    return 0;
  }
  // CPUs share the cache lines, so only a change is written.
  if (*thread != script->thread_hint) *thread = script->thread_hint;
  __u64 change = process->mark ^ mark;
  for (int i = 0; i < WICK_PROCESS_HINTS; i++) change |= process->words[i] ^ script->process_hints[i];
  if (!change) return 0;
  __builtin_memcpy(process->words, script->process_hints, sizeof(process->words));
  process->mark = mark;
  return 0;
}

// Returns whether the ring took it.
__noinline int send_code(struct scratch* s, __u64 code) {
  if (!s) return 0;
  struct wick_code_record* record = &s->script.record;
  const __u64 size = wick_at_most(record->size, sizeof(record->description));
  record->type = WICK_RECORD_CODE;
  record->epoch = epoch_of(s);
  record->id = code;
  record->size = size;
  record->tid = s->key.tid;
  return !bpf_ringbuf_output(&ring, record, offsetof(struct wick_code_record, description) + size,
                             wake_if_filling());
}

#define CALL_begin(name, number) \
  case number:                   \
    return name##_begin(s);
#define CALL_step(name, number) \
  case number:                  \
    return name##_step(s);
#define CALL_describe(name, number) \
  case number:                      \
    return name##_describe(s);
#define DISPATCH(function)                                          \
  static __always_inline int function##_script(struct scratch* s) { \
    switch (s->taken.stack.kind - WICK_FIRST_RUNTIME) {             \
      WICK_BPF_INTERPRETERS(CALL_##function)                        \
      default:                                                      \
        return 0;                                                   \
    }                                                               \
  }
DISPATCH(begin)
DISPATCH(step)
DISPATCH(describe)

static __always_inline __u64 code_of_script_frame(const struct scratch* s) {
  return wick_code_frame(s->taken.stack.kind, s->script.hash);
}

// Appends the last step's frame if its code was described in this epoch, or is now. Returns whether it was.
__noinline int append_described_frame(struct scratch* s, bool is_just_described) {
  if (!s) return 0;
  const __u64 code = code_of_script_frame(s);
  const __u64 mark = mark_of(s, WICK_RECORD_CODE, code);
  __u64* sent = announcement_of(mark);
  if (!sent) return 0;
  if (is_just_described) *sent = mark;
  if (*sent != mark && !is_just_described) return 0;
  wick_append_runtime_frame(&s->taken.stack, code, s->script.position, true);
  return 1;
}

static long take_script_frame(__u64 number, struct loop* loop) {
  (void)number;
  struct scratch* s = loop->s;
  const int step = step_script(s);
  if (step == WICK_SCRIPT_END) return LOOP_BREAK;
  if (step != WICK_SCRIPT_FRAME || append_described_frame(s, false)) return LOOP_CONTINUE;
  s->script.record.size = 0;
  if (!ring_is_fuller_than(3) && describe_script(s) && send_code(s, code_of_script_frame(s))) {
    append_described_frame(s, true);
  } else {
    wick_append_runtime_frame(&s->taken.stack, 0, 0, false);
  }
  return LOOP_CONTINUE;
}

__noinline int walk_runtime(struct scratch* s) {
  if (!s) return 0;
  struct wick_script_walk* script = &s->script;
  s->runtime.is_taken = true;
  wick_begin_script_stack(&s->taken.stack, &s->runtime.facts, &s->runtime.code);
  script->base = s->runtime.base;
  __builtin_memcpy(script->facts, s->runtime.facts.own, sizeof(script->facts));
  script->thread_pointer = thread_pointer_of((struct task_struct*)s->task);
#ifdef WICK_ARM64
  script->last_register = s->saved.x[28];
#else
  script->last_register = s->saved.r15;
#endif
  script->is_in_generated_code = s->runtime.is_leaf_generated;
  script->is_thread_hint_sure = false;
  exchange_hints(s, false);
  struct loop loop = {s};
  if (begin_script(s)) bpf_loop(WICK_MAX_RUNTIME_STEPS, take_script_frame, &loop, 0);
  exchange_hints(s, true);
  wick_end_script_stack(&s->taken.stack);
  forget_stretch(s);
  return 0;
}
