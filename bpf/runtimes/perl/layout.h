// Recognises Perl 5, and says where each version keeps what a walk reads. Plain C, compiled into BPF and user
// space alike.
#pragma once

#include "bpf/runtimes/interpreter/detection.h"

// These are its own facts.
struct perl_layout {
  // With threads these two are offsets in an interpreter. Without, they are variables.
  __s64 statement;
  __s64 contexts;
  __s64 first_interpreter;  // From the base. 0 without threads.
  __u8 minor;
};

#define PERL_FIRST_MINOR 32
#define PERL_LAST_MINOR 44

WICK_INLINE enum wick_verdict perl_detect(wick_detection* d) {
  if (!WICK_FIND_EVALUATOR(d, "Perl_runops_standard")) return WICK_OTHER_FILE;
  const __u64 version = WICK_FIND_EXPORT(d, "PL_version");
  const __u8 minor = version ? wick_file_word(d, version) : 0;
  if (version && !minor) return WICK_NOT_STARTED;  // Its page is touched before any script runs.
  // The odd ones are for Perl's own developers.
  if (minor < PERL_FIRST_MINOR || minor > PERL_LAST_MINOR || minor % 2 != 0)
    return wick_refuse_version(d, WICK_VERSION(5, minor));
  struct wick_interpreter_facts* facts = wick_facts_of(d);
  struct perl_layout* layout = WICK_AS(struct perl_layout, facts->own);
  layout->minor = minor;
  layout->statement = (__s64)WICK_FIND_EXPORT(d, "PL_curcop");
  if (layout->statement) {
    layout->contexts = (__s64)WICK_FIND_EXPORT(d, "PL_curstackinfo");
  } else {
    layout->statement = minor == 32 ? 224 : 208;
    layout->contexts = layout->statement + 16;
    layout->first_interpreter = (__s64)WICK_FIND_EXPORT(d, "PL_curinterp");
  }
  // It calls itself for the first `eval` in a callback.
  facts->evaluator.flags = WICK_GROUP_FOR_EACH_CALL | WICK_CALLS_ITSELF;
  return WICK_OWN_FILE;
}
