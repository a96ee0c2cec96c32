// Recognises PHP, and says where each version keeps what a walk reads. Plain C, compiled into BPF and user
// space alike.
#pragma once

#include "bpf/runtimes/interpreter/detection.h"

// These are its own facts.
struct php_layout {
  __s64 current_frame;  // From the base.
  // In a zend_op_array.
  __u8 instruction_count;
  __u8 instructions;
  __u8 file;  // Its first and last line follow.
};

#define PHP_VERSIONS 6  // From 8.0 on.
#define PHP_THREAD_SAFE (1 << 16)

static const struct php_layout php_layouts[PHP_VERSIONS] = {
    {488, 68, 72, 144}, {488, 68, 72, 144},  {488, 80, 88, 152},
    {488, 76, 80, 144}, {488, 96, 104, 168}, {512, 96, 104, 168},
};

#ifdef __bpf__
// Each loaded module says for which version it was built, by a date that lies in that version's year.
WICK_INLINE __u32 php_version_in(wick_detection* d) {
  const __u64 buckets = wick_file_word(d, WICK_FIND_EXPORT(d, "module_registry") + 16);
  const __u32 date = wick_word_at(NULL, wick_word_at(NULL, buckets)) >> 32;
  return date ? WICK_VERSION(8, 0) + date / 10000 - 2020 : 0;
}
#else
__u32 php_version_in(wick_detection* d);
#endif

WICK_INLINE enum wick_verdict php_detect(wick_detection* d) {
  if (!WICK_FIND_EVALUATOR(d, "execute_ex") || !WICK_FIND_EXPORT(d, "zend_execute_ex"))
    return WICK_OTHER_FILE;
  const __u32 version = php_version_in(d);
  if (!version) return WICK_NOT_STARTED;
  const __u64 globals = WICK_FIND_EXPORT(d, "executor_globals");
  if (!globals) return wick_refuse_version(d, version | PHP_THREAD_SAFE);
  if (version - WICK_VERSION(8, 0) >= PHP_VERSIONS) return wick_refuse_version(d, version);
  struct wick_interpreter_facts* facts = wick_facts_of(d);
  struct php_layout* layout = WICK_AS(struct php_layout, facts->own);
  *layout = php_layouts[wick_at_most(version & 0xff, PHP_VERSIONS - 1)];
  layout->current_frame += (__s64)globals;
  facts->evaluator.flags = WICK_GROUP_FOR_EACH_CALL;
  // GCC puts all instructions' code into the evaluator, which then jumps to what OPcache has generated.
  if (facts->evaluator.size[0] > 8192) facts->evaluator.buffer_unit = 1 << 20;
  return WICK_OWN_FILE;
}
