// The state of a walk over one thread's interpreted frames. Plain C, compiled into BPF and user space alike.
#pragma once

#include "bpf/runtimes/shared.h"

#define WICK_PROCESS_HINTS 3

struct wick_script_walk {
  __u64 base;  // What the facts count from.
  __u64 facts[WICK_INTERPRETER_WORDS];
  __u64 thread_pointer;
  // Only where the thread was running. The register is the last that a call preserves, r15 or x28.
  __u64 last_register;
  __u32 is_in_generated_code;

  // What earlier walks have left here, or zeros. They may be those of another thread or process, so check
  // them before use.
  __u32 is_thread_hint_sure;  // Unless Runtime::find_threads has set it.
  __u64 thread_hint;
  __u64 process_hints[WICK_PROCESS_HINTS];

  // Of the frame that the last step has found.
  __u64 hash;
  __u64 position;

  __u64 word;
  __u64 ended_sides;
  __u64 end_of_path[4];
  __u64 own[96];
  struct wick_code_record record;
};
