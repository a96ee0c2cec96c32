// A user frame: one word that means the same in every process, and after its process has gone. Plain C,
// compiled into BPF and user space alike.
//
//   In a file   WICK_FRAME_IN_FILE | file id << 32 | file offset. Generated code counts as a file.
//   Any other   kind << 58 | what the kind says.
#pragma once

#include <linux/types.h>

#define WICK_MAX_FRAMES 1024

#define WICK_FRAME_IN_FILE (1ULL << 62)
#define WICK_FILE_ID_MASK ((1U << 30) - 1)
#define WICK_NO_FILE 0
#define WICK_VDSO_FILE 1

enum wick_frame_kind {
  WICK_NATIVE,  // In a file, or else a bare address.
  WICK_GAP,     // Stands for native frames that are missing between two others.
  // The runtimes follow, in the order of their list. Such a frame holds code id << 18 | a position in that
  // code, and the runtime chooses both.
  WICK_FIRST_RUNTIME,
  WICK_FRAME_KINDS = 16,
};

#define WICK_FRAME_KIND_SHIFT 58
#define WICK_POSITION_BITS 18
#define WICK_LAST_POSITION ((1U << WICK_POSITION_BITS) - 1)
#define WICK_UNKNOWN_CODE 0
#define WICK_FRAME_GAP ((__u64)WICK_GAP << WICK_FRAME_KIND_SHIFT)

static inline __u32 wick_kind_of_frame(__u64 frame) {
  return frame >= WICK_FRAME_IN_FILE ? 0 : frame >> WICK_FRAME_KIND_SHIFT;
}

// A runtime's frame at position 0, which stands for its code as a whole. The id is the top of `hash`.
static inline __u64 wick_code_frame(__u64 kind, __u64 hash) {
  return kind << WICK_FRAME_KIND_SHIFT | (hash >> (64 - WICK_FRAME_KIND_SHIFT) & ~(__u64)WICK_LAST_POSITION);
}
