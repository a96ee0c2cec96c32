// Reads the running thread's stack, a stretch at a time. A helper's call for each return address would be
// most of a walk's time where the kernel guards its returns against speculation.
#pragma once

#include "bpf/state.bpf.h"

static __always_inline bool holds_word(const struct wick_stack_memory* memory, __u64 address) {
  return ((address - memory->start) & ~(sizeof(memory->words) - sizeof(__u64))) == 0;
}

static __always_inline int wick_read_stack(const struct wick_stack_memory* memory, __u64 address,
                                           __u64* value) {
  if (!memory || !holds_word(memory, address))
    return bpf_probe_read_user(value, sizeof(*value), (void*)address) == 0;
  *value = memory->words[address / sizeof(__u64) % WICK_STRETCH_WORDS];
  return 1;
}

// It shares its room with records, so do this after writing one.
static __always_inline void forget_stretch(struct scratch* s) { s->stretch.start = 1ULL << 63; }

// How far above sp a frame's return address is. A frame that counts from another register is taken for small.
static __always_inline __s64 likely_return_slot(const struct wick_rule* rule) {
  if (rule->cfa_register != WICK_SP) return 0;
#ifdef WICK_ARM64
  return rule->cfa_offset + rule->ra_offset;
#else
  return rule->cfa_offset - 8;
#endif
}

// Takes the stretch that the step by s->rule will probably read. None crosses a page.
static __always_inline void read_ahead(struct scratch* s) {
  const __u64 address = s->walk.registers[WICK_SP] + likely_return_slot(&s->rule.rule);
  if (holds_word(&s->stretch, address)) return;
  s->stretch.start = address & ~(sizeof(s->stretch.words) - 1);
  if (bpf_probe_read_user(s->stretch.words, sizeof(s->stretch.words), (void*)s->stretch.start))
    forget_stretch(s);
}
