// How an interpreter NAME is recognised. Plain C, compiled into BPF and user space alike: the worker looks
// into a file, and until it has, the kernel side into the running process's copy of that.
//
//   enum wick_verdict NAME_detect(wick_detection* d)
//     Begins with WICK_FIND_EVALUATOR, and fills in wick_facts_of(d). It is inlined.
//
// Addresses count from where offset 0 of the file would be.
#pragma once

#include "bpf/unwind/walker.h"

enum wick_verdict {
  WICK_OTHER_FILE,
  WICK_OWN_FILE,
  WICK_NOT_STARTED,  // Its own, in a process that cannot have any frames yet.
};

#ifdef __bpf__
#include "bpf/runtimes/exports.bpf.h"

typedef struct scratch wick_detection;

WICK_INLINE struct wick_interpreter_facts* wick_facts_of(wick_detection* d) { return &d->runtime.facts; }
WICK_INLINE __u64 wick_base_of(const wick_detection* d) {
  return d->mapping.range.start - d->mapping.range.offset;
}

#define WICK_FIND_EXPORT(d, name) (FIND_EXPORT(d, name) ? (d)->exports.found - wick_base_of(d) : 0)
#define WICK_FIND_EVALUATOR(d, name)                                   \
  ((wick_facts_of(d)->evaluator.start[0] = WICK_FIND_EXPORT(d, name)), \
   (wick_facts_of(d)->evaluator.size[0] = (d)->exports.found_size), wick_facts_of(d)->evaluator.start[0])

WICK_INLINE __u64 wick_end_of_data(wick_detection* d) {
  return d->exports.bias + d->exports.end_of_data - wick_base_of(d);
}

__noinline __u64 wick_file_word(wick_detection* d, __u64 address) {
  return d ? wick_word_at(NULL, wick_base_of(d) + address) : 0;
}
#else
struct wick_detection;

wick_interpreter_facts* wick_facts_of(wick_detection* d);

// 0 if there is none.
__u64 wick_find_export(wick_detection* d, const char* name);
#define WICK_FIND_EXPORT(d, name) wick_find_export(d, name)

// Likewise, for the function that runs scripts, or else any of the interpreter's.
__u64 wick_find_evaluator(wick_detection* d, const char* name);
#define WICK_FIND_EVALUATOR(d, name) wick_find_evaluator(d, name)

// The end of the variables that have a first value.
__u64 wick_end_of_data(wick_detection* d);

// 0 if it cannot be read.
__u64 wick_file_word(wick_detection* d, __u64 address);
#endif

#define WICK_VERSION(major, minor) ((major) << 8 | (minor))

// For a version that cannot be walked.
WICK_INLINE enum wick_verdict wick_refuse_version(wick_detection* d, __u32 version) {
  wick_facts_of(d)->unknown_version = version | 1U << 31;
  return WICK_OWN_FILE;
}
