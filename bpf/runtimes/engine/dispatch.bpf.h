// Knows each process's engine, and has it take its steps.
#pragma once

#include "bpf/runtimes/dispatch.bpf.h"
#include "bpf/runtimes/engine/interface.h"
#include "bpf/runtimes/engine/runs.h"

#define ENGINES 1024
#define KEPT_OF_ENGINE __builtin_offsetof(struct wick_engine, declined)

struct kept_engine {
  __u64 words[KEPT_OF_ENGINE / sizeof(__u64)];  // The first is its mark.
};

// By the process's number. Two that share a slot are merely prepared more often.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, ENGINES);
  __type(key, __u32);
  __type(value, struct kept_engine);
} engines SEC(".maps");

static __always_inline __u64 mark_of_engine(const struct scratch* s) {
  return wick_mix(id_of_process(s), (__u64)control.interpreters << 32 | epoch_of(s)) | 1;
}

static __always_inline struct kept_engine* kept_engine_of(const struct scratch* s) {
  const __u32 slot = s->version.pid % ENGINES;
  return bpf_map_lookup_elem(&engines, &slot);
}

// Sets s->engine for a new walk.
__noinline int recall_engine(struct scratch* s) {
  if (!s) return 0;
  s->engine.kind = 0;
  const __u64 mark = mark_of_engine(s);
  const volatile struct kept_engine* kept = kept_engine_of(s);
  if (!kept || kept->words[0] != mark || s->is_over_budget || is_32_bit(&s->saved)) return 0;
  bpf_probe_read_kernel(&s->engine, KEPT_OF_ENGINE, (const void*)kept);
  if (kept->words[0] != mark) s->engine.kind = 0;
  return 0;
}

#define ENGINE_FACTS(s) ((struct wick_runtime_facts*)(s)->step.description.words)

__noinline int read_engine_facts(struct scratch* s) {
  return s && s->mapping.file.table.runtime &&
         read_facts(s, (void*)ENGINE_FACTS(s),
                    sizeof(struct wick_runtime_facts) / sizeof(union wick_rule_words));
}

// Prepares the engine that the walk has met, if any. Returns whether it has started. It changes
// s->mapping.
__noinline int meet_engine(struct scratch* s) {
  if (!s || !s->runtime.engine_at || !find_code_mapping(s, s->runtime.engine_at) || !read_engine_facts(s))
    return 0;
  const struct wick_runtime_facts* facts = ENGINE_FACTS(s);
  if (facts->unknown_version) return 0;
  const __u64 base = wick_runtime_base(facts, &s->mapping.range);
  wick_begin_engine(&s->engine, facts, s->mapping.file.id);
  s->engine.process = id_of_process(s);
  s->engine.mark = 0;
  int is_ready = 0;
#define PREPARE(name, number) \
  if (facts->kind == WICK_FIRST_RUNTIME + (number)) is_ready = name##_prepare(s, facts, base);
  WICK_BPF_ENGINES(PREPARE)
  volatile struct kept_engine* kept = kept_engine_of(s);
  if (!is_ready || !kept) return 0;
  kept->words[0] = 0;
  bpf_probe_read_kernel((void*)kept, KEPT_OF_ENGINE, &s->engine);
  kept->words[0] = s->engine.mark = mark_of_engine(s);
  return 1;
}

static __always_inline int step_engine(struct scratch* s) {
  wick_begin_engine_step(s);
  int end = WICK_END_GENERATED_CODE;
  const __u32 kind = s->engine.kind;
#define STEP(name, number) \
  if (kind == WICK_FIRST_RUNTIME + (number)) end = name##_step(s);
  WICK_BPF_ENGINES(STEP)
  if (s->engine.declined != s->step.pc) s->left.sp = 0;  // The engine knows that it has passed over nothing.
  end = wick_end_engine_step(s, end);
  return s->scouting.is_on ? wick_note_step(s, end) : end;
}
