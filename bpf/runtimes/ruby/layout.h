// Recognises CRuby, and says where each version keeps what a walk reads. Plain C, compiled into BPF and user
// space alike.
#pragma once

#include "bpf/runtimes/interpreter/detection.h"

// These are its own facts.
struct ruby_layout {
  __u32 end_of_data;
  __u8 version;  // 34 for 3.4
  __u8 frame_size;
  __u8 lines;  // The word of a function's body at which `insns_info` begins.
  __u8 line_size;
  __u8 nil;
  __u8 singleton_bit;    // In a class's flags.
  __u8 attached_object;  // Of a singleton class, from 3.3.
};

#define RUBY_VERSIONS 6
static const struct ruby_layout ruby_layouts[RUBY_VERSIONS] = {
    {0, 30, 56, 15, 8, 8, 12, 0},    {0, 31, 64, 15, 12, 8, 12, 0},   {0, 32, 64, 14, 12, 4, 12, 0},
    {0, 33, 56, 14, 12, 4, 12, 128}, {0, 34, 56, 14, 12, 4, 13, 128}, {0, 40, 56, 14, 12, 4, 13, 136},
};

WICK_INLINE enum wick_verdict ruby_detect(wick_detection* d) {
  if (!WICK_FIND_EVALUATOR(d, "ruby_run_node")) return WICK_OTHER_FILE;
  const __u64 numbers = WICK_FIND_EXPORT(d, "ruby_api_version");
  if (!numbers) return WICK_OTHER_FILE;
  const __u64 both = wick_file_word(d, numbers);
  if (!both) return WICK_NOT_STARTED;  // Its page is touched before any script runs.
  const __u32 version = WICK_VERSION(both & 0xff, both >> 32 & 0xff);
  const __u32 row = version == WICK_VERSION(4, 0) ? RUBY_VERSIONS - 1 : version - WICK_VERSION(3, 0);
  if (row >= RUBY_VERSIONS || version == WICK_VERSION(3, 5)) return wick_refuse_version(d, version);
  struct wick_interpreter_facts* facts = wick_facts_of(d);
  struct ruby_layout* layout = WICK_AS(struct ruby_layout, facts->own);
  *layout = ruby_layouts[wick_at_most(row, RUBY_VERSIONS - 1)];
  layout->end_of_data = wick_end_of_data(d) & -8ULL;
  facts->evaluator.buffer_unit = WICK_PAGE_SIZE;  // YJIT
  facts->evaluator.return_slots = 10;
  return WICK_OWN_FILE;
}
