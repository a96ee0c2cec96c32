// The part of the scratch space in which a wait's subject is sought.
#pragma once

#include "bpf/registers.bpf.h"
#include "bpf/subjects/shared.h"

#define CALL_WORDS 512
#define SURVEYED_FILES 64

// The sockets in a set of files. A count of 2 stands for any more than one.
struct socket_tally {
  __u64 last;
  __u64 count;
};

struct subject_search {
  struct saved_registers saved;
  bool is_stall;

  // A copy of the outermost part of the thread's kernel stack.
  __u64 top;   // Where it ends, and the registers are saved.
  __u64 size;  // In words.
  __u64 words[CALL_WORDS];
  __u64 wanted;
  __u64 found;

  __u64 set;  // A struct eventpoll or poll_wqueues.
  __u64 members[SURVEYED_FILES];
  __u64 member_count;
  struct socket_tally connections;
  struct socket_tally accepted;
  struct socket_tally readable;
  __u64 listeners;

  struct wick_subject_record record;
};
