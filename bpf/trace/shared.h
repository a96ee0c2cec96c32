// What the programs of a trace and the daemon exchange.
#pragma once

#include "bpf/shared.h"

enum wick_trace_flag { WICK_TRACE_HEAP = 1, WICK_TRACE_LOCKS = 2, WICK_TRACE_MPI = 4 };

// ---- Probes

enum wick_role {
  WICK_RETURNS,  // The probe is on a return instruction, which ends whatever call it belongs to.
  WICK_LOADS,    // The loader has mapped libraries, and has not run them yet.
  WICK_SPAWNS,   // A fork or an exec follows.
  WICK_CLONES,   // Likewise, unless it makes a thread.
  WICK_ALLOCATES,
  WICK_FREES,
  WICK_MAPS,
  WICK_UNMAPS,
  WICK_REMAPS,
  WICK_TAKES_PAGES,  // An allocator maps memory for itself, which is not counted.
  WICK_COMMUNICATES,
  WICK_MAKES_TYPE,          // Of `count` blocks of `size` elements.
  WICK_MAKES_INDEXED_TYPE,  // `size` is an array of `count` lengths.
  WICK_MAKES_STRUCT_TYPE,   // `type` is an array too.
  WICK_MAKES_ARRAY_TYPE,    // `size` has the extent in each of `count` dimensions.
};

#define WICK_MAX_ARGUMENTS 12

// What a probed function does, and which of its arguments say how much. They count from 1, and 0 is none.
struct wick_function {
  __u8 role;
  __u8 count;
  __u8 size;
  __u8 type;
  __u8 old;     // The block that it frees.
  __u8 result;  // Where it stores its result, or an MPI status.
  // What an MPI call receives. With `buffer`, that counts only if the buffer is MPI_IN_PLACE, and then alone.
  __u8 other_count;
  __u8 other_type;
  __u8 buffer;
  __u8 peer;
  __u8 other_peer;
  __u8 throws;  // Whether it may well end without returning.
};

// A probe's cookie is the number of its attachment << 32 | these | the number of its function.
#define WICK_MAX_FUNCTIONS 512
#define WICK_PROBE_IS_STEPPED \
  (1U << 9)  // The kernel cannot emulate its instruction, so a hit takes two traps.
#define WICK_PROBE_IN_MPICH (1U << 10)
#define WICK_PROBE_RETURNS_ARGUMENT (1U << 11)  // It is on a tail call that will return its first argument.

struct wick_traced_process {
  // Probes of other attachments are ignored: a vfork child shares its parent's memory, and so its probes.
  __u32 attachment;
  __u32 program;  // New at each fork and exec.
};

// ---- Counts

// The `amount` of a trace's count is bytes or nanoseconds. These are its `counters`.
enum wick_trace_counter { WICK_HOW_MANY, WICK_MPI_BYTES };

// The first byte of the key's `other` is the function's role for the heap, and its number for MPI.

// What stands in the key's `other`, for WICK_KIND_LOCK.
struct wick_futex {
  __u64 address;
  __u32 file;    // If the futex may be in one of that file's variables.
  __u32 offset;  // As if the file went on into its .bss.
};

// A sampled block that has not been freed.
struct wick_block_key {
  __u64 address;
  __u64 program;
};

struct wick_block {
  __u64 stack;
  __u64 bytes;
  __u32 objects;
  __u32 tid;
};

// ---- Records in the ring

enum wick_happening {
  WICK_HELD_LOADING,
  WICK_HELD_SPAWNING,
  WICK_FORKED,
  WICK_EXECUTED,
  WICK_MAIN_THREAD_ENDED,  // And the process goes on.
  WICK_EXITED,
  WICK_MAPPED,
  WICK_UNMAPPED,
  WICK_REMAPPED,
};

struct wick_trace_record {
  __u32 type;
  __u32 what;  // Of wick_happening.
  __u32 pid;
  __u32 tid;      // After an exec, the one that it had before.
  __u32 program;  // Likewise.
  __u32 is_late;  // After a fork or an exec: the process runs on without waiting for probes.
  __u64 address;
  __u64 size;
  __u64 old_address;
  __u64 old_size;
  __u64 stack;
};

// ---- Memory that both sides have mapped

struct wick_trace_tally {
  __u64 hits[2];  // Of emulated probes, and of stepped ones.
  __u64 nanoseconds;
  __u64 short_waits;
  __u64 short_nanoseconds;
} __attribute__((aligned(64)));

#define WICK_TRACE_TALLIES 64  // CPUs beyond share them.

struct wick_trace {
  __u32 flags;  // Of wick_trace_flag. 0 stops everything at once.
  __u32 own_pid;
  __u64 lock_threshold;
  __u64 programs;
  __u64 blocks_taken;
  __u64 blocks_alive;
  struct wick_function functions[WICK_MAX_FUNCTIONS];
  struct wick_trace_tally tallies[WICK_TRACE_TALLIES];
};
