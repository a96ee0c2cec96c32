// The state of an engine's steps. Plain C, compiled into BPF and user space alike.
//
// An engine is a runtime that generates code. Its frames lie on the native stack, so the walk has it take
// each step there: it names the functions of one frame, and finds the caller.
#pragma once

#include "bpf/hash.h"
#include "bpf/runtimes/shared.h"

// An engine as one process runs it.
struct wick_engine {
  __u64 mark;     // Of the process and the epoch.
  __u64 process;  // No other process has it.
  __u32 kind;     // 0 if there is none.
  __u32 file;
  __u32 own_code;  // As in its facts.
  __u32 own_code_size;
  __u64 own[40];  // What NAME_prepare has found.

  // The rest is for one walk, and starts as zeros.
  __u64 declined;  // The last pc that was not its own.
  __u64 peeks;
  __u64 notes[4];  // For its own use.
  __u32 pid;
  __u32 tid;
  __u64 thread[2];  // The name that the kernel has.
};

// Tables may claim to be of any size. So many reads take about 10 ms, and then the walk ends.
#define WICK_MOST_PEEKS 100000
#define WICK_PEEKS_OF_A_FAULT 20

#define WICK_DESCRIPTION_WORDS 512

// A wick_code_record of numbers and texts. A text is a word with its size in bytes and, from bit 32, the size
// of a character. Its bytes follow, filled up with zeros to whole words.
struct wick_description {
  __u32 type;
  __u32 epoch;
  __u64 id;
  __u32 size;
  __u32 tid;
  __u64 words[WICK_DESCRIPTION_WORDS];
};

// The frames at one instruction, with those inlined there.
#define WICK_SITE_FRAMES 15
struct wick_site {
  __u64 check;
  __u64 frames[WICK_SITE_FRAMES];  // Up to the first 0.
};

#define WICK_WINDOW_WORDS 32
#define WICK_WINDOWS 8
struct wick_window {
  __u64 start;
  __u64 words[WICK_WINDOW_WORDS + 1];
};

// All of this lasts for one step.
struct wick_engine_step {
  __u64 fp;
  __u64 pc;
  __u64 sp;
  __u64 first_pc;  // An engine may correct the two above.
  __u64 first_sp;
  __u32 is_interrupted;  // The thread was running this frame, so it may be half built.
  __u32 first_frame;     // The stack's depth before the step.
  __u64 hash;
  __u64 word;
  __u32 site_frames;  // More than WICK_SITE_FRAMES if the site is not to be remembered.
  __u32 has_missed;   // A peek has failed, as it does in a page that is not in memory.
  struct wick_site site;
  struct wick_window windows[WICK_WINDOWS];
  __u64 own[128];
  struct wick_description description;
};

// Whose whole name a WICK_RECORD_THREAD_NAME has. It changes with the name that the kernel has.
static inline __u64 wick_thread_id(__u64 pid, __u64 tid, const __u64* kernel_name) {
  return wick_mix(wick_mix(wick_mix(0, pid << 32 | tid), kernel_name[0]), kernel_name[1]);
}
