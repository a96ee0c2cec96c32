// What the kernel side tells the daemon about the file or the peer that a wait was on.
#pragma once

#include "bpf/shared.h"

#define WICK_NO_SUBJECT 0
#define WICK_LOST_SUBJECT 1  // The process had too many new ones, or the ring was filling up.

// So many new subjects a second for each process, in its sums of short waits and in its stalls.
#define WICK_NEW_SUBJECTS_IN_SUMS 32
#define WICK_NEW_SUBJECTS_IN_STALLS 1024

enum wick_subject_kind {
  WICK_SUBJECT_FILE,  // `path` is as in wick_file_record, but its first component may hold slashes.
  WICK_SUBJECT_IPV4,  // `path` is the address, in network order.
  WICK_SUBJECT_IPV6,
  WICK_SUBJECT_UNIX,  // `path` is sun_path.
};

// A subject met for the first time in this epoch. The record ends after `path_size` bytes of the path.
struct wick_subject_record {
  __u32 type;
  __u32 epoch;
  __u64 id;  // A hash of all that follows, so a new name is a new subject.
  __u16 kind;
  __u16 port;  // 0 if it is left out.
  __u16 path_size;
  __u8 path_is_whole;
  __u8 is_accepted;
  char path[WICK_PATH_SIZE + WICK_COMPONENT_SIZE];
};
