// Everything that the BPF programs and the daemon exchange.
#pragma once

#include <linux/types.h>

#include "bpf/hash.h"
#include "bpf/runtimes/engine/shared.h"
#include "bpf/runtimes/interpreter/shared.h"
#include "bpf/unwind/root.h"
#include "bpf/unwind/step.h"
#include "bpf/unwind/table.h"

#define WICK_MAX_KERNEL_FRAMES 127  // The default of kernel.perf_event_max_stack.
#define WICK_NAME_SIZE 16

// ---- Files

// The device of generated code. Each 4 GiB of a process's addresses stand for one file, whose key has the
// upper half of the address as its inode, the pid as its generation, the process's start since boot as its
// size, and the number of execs as its time.
#define WICK_ANONYMOUS_DEVICE 0xffffffff
// The vDSO of a 32-bit process, which is not the daemon's. The rest of its key is as for generated code.
#define WICK_OTHER_VDSO_DEVICE 0xfffffffe

// One version of one file. The generation tells reused inode numbers apart, and the times a file that was
// rewritten. Anyone can set the time of modification back. The time of change also moves on chmod, link,
// rename and unlink, so one version can have several keys.
struct wick_file_key {
  __u64 inode;
  __u64 size;
  __s64 modified_seconds;
  __u32 modified_nanoseconds;
  __u32 device;
  __u32 generation;
  __u32 changed_nanoseconds;
  __s64 changed_seconds;
};

enum wick_table_state { WICK_TABLE_MISSING, WICK_TABLE_READY, WICK_TABLE_FAILED };

// The kernel side makes the entry when it first meets the file. The daemon adds the table, and removes the
// entry.
struct wick_file {
  __u32 id;
  __u8 state;
  __u8 is_generated;     // It then needs no table.
  __u16 announce_again;  // The daemon sets it to hear of a process that has the file mapped.
  // An engine's facts come before the rest of it, while the state is still WICK_TABLE_MISSING.
  struct wick_table table;
};

#define WICK_POOL_LINE_WORDS 16
struct wick_pool_line {
  __u32 words[WICK_POOL_LINE_WORDS];
};

#define WICK_POOL_CHUNK_BYTES (1 << 20)

union wick_rule_words {
  struct wick_rule rule;
  __u64 words[2];
};

struct wick_recent_rule {
  union wick_rule_words rule;
  __u64 check;
} __attribute__((aligned(32)));

struct wick_mapping {
  __u64 start;
  __u64 end;
  __u32 offset;
  __u32 file;
};

struct wick_code_mapping {
  struct wick_mapping range;
  struct wick_file file;
};

// In a mapping's offset, which then counts from the program's first page of code. A program can move its code
// to anonymous memory, and only its table says where that page is in the file.
#define WICK_UNPLACED 1

// Makes the offset one in the file. Returns whether it can.
static inline int wick_place_mapping(struct wick_code_mapping* mapping) {
  const __u32 first_page = mapping->file.table.first_code_page;
  if (mapping->file.state != WICK_TABLE_READY || first_page == WICK_IMMOVABLE) return 0;
  mapping->range.offset += first_page - WICK_UNPLACED;
  return 1;
}

static inline __u32 wick_file_offset(const struct wick_mapping* mapping, __u64 pc) {
  return (__u32)(pc - mapping->start) + mapping->offset;
}

static inline __u64 wick_frame(const struct wick_mapping* mapping, __u64 pc) {
  if (mapping->file == WICK_NO_FILE || (mapping->offset & WICK_UNPLACED)) return pc;
  return WICK_FRAME_IN_FILE | (__u64)mapping->file << 32 | wick_file_offset(mapping, pc);
}

// Where offset 0 of a runtime's file would be, if this is the mapping of its landmark. Else 0.
static inline __u64 wick_runtime_base(const struct wick_runtime_facts* facts,
                                      const struct wick_mapping* mapping) {
  if (mapping->offset & WICK_UNPLACED) return 0;
  const __u64 base = mapping->start - mapping->offset;
  return base + facts->landmark >= mapping->start && base + facts->landmark < mapping->end ? base : 0;
}

// What a walk has seen of the stack when it records a native frame.
struct wick_weave_span {
  __u64 first;  // The leaf's stack pointer.
  __u64 low;    // The frame lies from here up to `high`. That is empty unless it is a runtime's.
  __u64 high;
  __u64 has_gap;  // Before the groups that are being woven.
};

// What is left to do in bpf/unwind/weave_calls.h.
struct wick_call_weave {
  __u16 natives;
  __u16 calls;
  __u16 words;
  __u16 groups;
  __u16 kept;  // Groups beyond so many go here.
  __u16 to;
  __u8 recent;  // A bit for each of the last native frames: whether it is the evaluator's.
  __u8 is_whole;
  __u8 is_innermost_idle;
  __u8 is_gap_due;
};

// ---- Counts

#define WICK_NO_STACK 0
#define WICK_LOST_STACK 1  // The ring had no room for it.

#define WICK_MAX_COUNTERS 8

// What a count's amount is.
enum wick_kind {
  WICK_KIND_CPU,  // Nanoseconds, like the next four.
  WICK_KIND_RUNQUEUE,
  WICK_KIND_BLOCKED,
  WICK_KIND_WAKEUP,
  WICK_KIND_OVERRUN,  // A running stall. It comes without stacks: its CPU samples have them.
  WICK_KIND_EVENT,    // Occurrences of the first sampling event; the others follow.

  // Those of a trace, which bpf/trace/shared.h describes.
  WICK_KIND_HEAP = 0x100,
  WICK_KIND_LIVE_HEAP,  // Made by the daemon.
  WICK_KIND_LOCK,
  WICK_KIND_MPI,  // `other` starts with the number of the function.

  // Those of whole processes. The first two have wick_process_facts as their counters, and the process's
  // start as the stall's `began`.
  WICK_KIND_RSS = 0x200,
  WICK_KIND_EXIT,           // `other` is the sender of the signal.
  WICK_KIND_EXITS,          // A sum, without a pid. `other` is a wick_exits_key.
  WICK_KIND_CGROUP_MEMORY,  // Made by the daemon, like the next.
  WICK_KIND_RSS_GROWTH,
};

enum wick_count_flag {
  WICK_IF_NAME_MATCHES = 1 << 0,   // The kernel side has no verdict on `comm` yet, so the daemon decides.
  WICK_IF_INTERRUPT = 1 << 1,      // The thread is no target, but the kernel stack may be an interrupt's.
  WICK_IF_OTHER_MATCHES = 1 << 2,  // Likewise no verdict on `other`.
  WICK_WAITS_FOR_IO = 1 << 3,
  WICK_THROTTLED = 1 << 4,
  WICK_STOLEN = 1 << 5,        // By the hypervisor.
  WICK_LIKE_A_MUTEX = 1 << 6,  // Going by the arguments of its futex call.
  WICK_IN_PROBE = 1 << 7,
  WICK_ONGOING = 1 << 8,        // It had not ended when a scan saw it.
  WICK_THINNED = 1 << 9,        // A sum of stalls that got no walk. `user_stack` is their place.
  WICK_REPEATED = 1 << 10,      // A stall of a thread that does nothing but this wait.
  WICK_ENDS_A_STALL = 1 << 11,  // A wake-up.
};

struct wick_name {
  char text[WICK_NAME_SIZE];
};

// Whether a thread has the daemon's root folder, so that a path means the same to both. One that is about to
// end has none.
enum wick_root { WICK_NO_ROOT, WICK_SAME_ROOT, WICK_OTHER_ROOT };

struct wick_count_key {
  __u64 kernel_stack;
  __u64 user_stack;
  __u64 waker_stack;  // The waker's kernel stack, which tells whether it was an interrupt.
  __u64 cgroup;
  __u64 subject;  // The id of the file or the peer that a wait was on, or 0.
  __u32 pid;
  __u32 tid;
  __u32 second;   // Unix time.
  __u32 until;    // Unless 0, the amount is spread from `second` up to this one.
  __u32 program;  // A file id.
  __u32 uid;      // The real one.
  __u32 root;     // Of wick_root.
  char comm[WICK_NAME_SIZE];
  char thread[WICK_NAME_SIZE];
  // A process: the waker of blocked time, what had the CPU for run-queue time, the woken one for a wake-up.
  struct wick_name other;
  __u16 kind;
  __u16 flags;
};

#define WICK_SLOTS 100  // In a second.

struct wick_count {
  __u64 samples;
  __u64 amount;
  __u64 counters[WICK_MAX_COUNTERS];
  __u8 slots[WICK_SLOTS];  // How many of the samples fell into each part of the second.
};

// One long wait or run, or the part of it that is not counted yet. Times are Unix nanoseconds.
struct wick_stall {
  __u64 began;  // 0 for a count that is a sum.
  __u64 from;   // The amount is the time from here to `end`.
  __u64 end;
  __u64 place;  // As in bpf/places.bpf.h.
  __u32 waker_pid;
  __u32 waker_tid;
};

// ---- Processes

#define WICK_OOM_KILLED (1 << 16)

// Sizes are bytes, and 0 where they are not known.
struct wick_process_facts {
  __u64 resident;
  __u64 anonymous;
  __u64 peak;
  __u64 cgroup;  // The id of the memory cgroup that the next two are of.
  __u64 cgroup_used;
  __u64 cgroup_limit;
  __u32 parent;
  __u32 sender;  // Of the signal that ended it.
  __u64 status;  // As wait() gives it, and WICK_OOM_KILLED.
};

struct wick_exits_key {
  __u32 parent;
  __u32 status;
  __u64 unused;
};

#define WICK_FAULT_STRIDE 32  // One page in so many is picked.

// A page fault, as bpf/processes/faults.bpf.h picks them. Without a weight, the record ends before `key`.
struct wick_fault_record {
  __u32 type;
  __u32 pid;
  __u64 tid;
  __u64 address;
  __u64 bytes;      // A page, or what may become a huge one.
  __u64 anonymous;  // The process's, just before.
  __u64 weight;     // The bytes that its stack stands for.
  struct wick_count_key key;
};

#define WICK_WATCHPOINT 0xff  // In place of an event's number.

// A write to a word that the daemon watches. daemon/memory/handovers.h says why. Or else a sample that found
// the watched thread in a string instruction, which a watchpoint can slow down forty times.
struct wick_write_record {
  __u32 type;
  __u32 slowed;  // That sample's nanoseconds, or 0.
  __u64 address;
  __u64 time;
  struct wick_count_key key;
};

// ---- Records in the ring

enum wick_record_type {
  WICK_RECORD_FILE,
  WICK_RECORD_STACK,
  WICK_RECORD_PAGE,
  WICK_RECORD_MAPPINGS,
  WICK_RECORD_COUNT,
  WICK_RECORD_CGROUP,
  WICK_RECORD_CODE,
  WICK_RECORD_RUNTIME,
  WICK_RECORD_TRACE,
  WICK_RECORD_SUBJECT,
  WICK_RECORD_THREAD_NAME,  // A wick_description, whose id is of wick_thread_id().
  WICK_RECORD_FAULT,
  WICK_RECORD_WRITE,
};

#define WICK_PATH_SIZE 1024
#define WICK_COMPONENT_SIZE 256

// A file met for the first time, or since the daemon asked for it. The first precedes every record that uses
// its id.
struct wick_file_record {
  __u32 type;
  __u32 id;
  struct wick_file_key key;
  __u64 start;  // Where thread `tid` has it mapped; 0 and 0 for the thread's program.
  __u64 end;
  __u64 mounts;  // The ids of the file's mount and of that of the thread's root.
  __u32 tid;
  __u32 uid;
  __u32 gid;
  __u8 is_stacked;  // As a program on an overlay is. Its mappings then have another key.
  __u16 path_size;
  __u8 path_is_whole;
  char path[WICK_PATH_SIZE + WICK_COMPONENT_SIZE];  // Components, the last one first, each ending in a 0.
};

// A cgroup met for the first time in this epoch.
struct wick_cgroup_record {
  __u32 type;
  __u32 epoch;
  __u64 id;
  __u16 path_size;
  __u8 path_is_whole;
  char path[WICK_PATH_SIZE + WICK_COMPONENT_SIZE];  // As for a file.
};

// A stack met for the first time in this epoch. The record ends after `depth` frames, the leaf first.
struct wick_stack_record {
  __u32 type;
  __u32 epoch;
  __u64 id;
  __u32 depth;
  __u32
      end;  // WICK_END_NOT_YET: the daemon finishes it from the pages and mappings that were sent before it.
  __u64 frames[WICK_MAX_FRAMES];
};

// Where a copy of a walk's stack starts. A register that was just popped is still read from the red zone.
static inline __u64 wick_first_page(const struct wick_walk* walk) {
  const __u64 red_zone = 128;
  return (walk->registers[WICK_SP] - red_zone) / WICK_PAGE_SIZE * WICK_PAGE_SIZE;
}

// As in wick_stack_memory. `top` is the last address of the stack's mapping.
static inline __u64 wick_far_page(__u64 first_page, __u64 top, const struct wick_own_stack* own) {
  const __u64 last = (own->top > first_page ? own->top : top) / WICK_PAGE_SIZE;
  if (last - first_page / WICK_PAGE_SIZE < WICK_MAX_COPIED_PAGES) return 0;
  return (last + 1 - (WICK_MAX_COPIED_PAGES - WICK_NEAR_PAGES)) * WICK_PAGE_SIZE;
}

struct wick_page_record {
  __u32 type;
  __u32 number;  // Counted from wick_mappings_record.first_page.
  __u64 stack;
  __u8 bytes[WICK_PAGE_SIZE];
};

#define WICK_MAX_COPIED_MAPPINGS 512

// Where a walk stopped, and the process's code at that moment. The record ends after `count` mappings.
struct wick_mappings_record {
  __u32 type;
  __u32 count;
  __u64 stack;
  __u64 first_page;
  __u64 far_page;
  struct wick_own_stack own_stack;
  struct wick_walk walk;
  struct wick_mapping mappings[WICK_MAX_COPIED_MAPPINGS];
};

// The interpreted frames of a walk that stopped. The record ends after the last of them.
struct wick_runtime_record {
  __u32 type;
  __u64 id;
  struct wick_runtime_stack stack;
};

// A stall, or a count for which the map had no room.
struct wick_count_record {
  __u32 type;
  struct wick_count_key key;
  struct wick_count count;
  struct wick_stall stall;
};

// ---- Waits that are still open

// One scan of all threads describes the open stalls that the daemon does not know yet, and a second reports
// the ones that it does. A wait that is reported was the same one all the while, so a stack read in between
// is its own.
enum wick_scan {
  WICK_SCAN_DESCRIBE,
  WICK_SCAN_DESCRIBE_UNUSUAL,  // Only waits that are long for their thread.
  WICK_SCAN_SNAPSHOT,          // Leaves their time to be counted again.
  WICK_SCAN_CREDIT,            // Counts it for good.
};

// These three follow one another in the iterator's output, each starting with its type.
enum wick_scan_record { WICK_SCAN_PROCESS, WICK_SCAN_WAIT, WICK_SCAN_COUNT };

// Precedes the first wait of its process, and is followed by `count` of wick_mapping.
struct wick_process_record {
  __u32 type;
  __u32 pid;
  __u64 count;
};

struct wick_wait_record {
  __u32 type;
  __u32 pid;
  __u32 tid;
  __u32 end;   // WICK_END_NOT_YET if there is a user stack to walk.
  __u64 wait;  // When it began, which with `tid` identifies it.
  __u64 innermost_tid;
  __u64 thread_pointer;
  struct wick_name thread;
  __u64 mutex;  // The futex that it waits for, if that may be a pthread mutex.
  __u64 stack_top;
  struct wick_own_stack own_stack;
  struct wick_walk walk;
  __u64 kernel_depth;  // So many frames follow.
};

struct wick_open_count_record {
  __u32 type;
  __u64 wait;
  __u64 nanoseconds;
  struct wick_count_key key;  // Without stacks. WICK_THINNED: one of a crowd, which was not described.
  struct wick_stall stall;
};

// ---- Memory that both sides have mapped

// Programs that can interrupt one another. Each has its own scratch space on each CPU.
enum wick_context {
  WICK_IN_TIMER,
  WICK_IN_EVENT,  // Also a page fault or an exit.
  WICK_IN_SWITCH,
  WICK_IN_WAKEUP,
  WICK_IN_RESUME,
  WICK_IN_SCAN,
  WICK_CONTEXTS
};

// A trace's programs take their scratch space from a pool.
#define WICK_POOLED_SCRATCHES 64

struct wick_runs {
  __u64 count;
} __attribute__((aligned(64)));

enum wick_loss {
  WICK_LOST_TIMER_SKIPPED,  // Samples: the kernel did not run the program when the timer was due.
  WICK_LOST_COUNTS_FULL,    // Counts: neither the map nor the ring had room.
  WICK_LOST_TARGETS_FULL,   // Processes: descendants that could not be followed.
  WICK_LOST_THREADS,        // Threads: no memory for their state, so no waits and no counters.
  WICK_LOST_RESUMES,        // Waits: the resume hook did not run.
  WICK_LOST_COUNTER_READS,  // Readings: the kernel refused, or the counter never ran while the thread did.
  WICK_LOST_TRACED_CALLS,   // Calls: no return was seen, or there was no room for them.
  WICK_LOST_MPI_SIZES,      // Datatypes: their size is unknown, so their bytes are missing.
  WICK_LOST_STALLS,         // Stalls: they are only in sums.
  WICK_LOST_IDLE_WAITS,     // Likewise those with WICK_REPEATED.
  WICK_LOST_EXITS,          // Processes: their end came in the middle of another program.
  WICK_LOSSES,
};

struct wick_timer {
  // The daemon writes these two each time that it has set the timer, the second one last.
  __u64 new_period;
  __u64 restarted;

  __u64 restart_seen;
  __u64 period;  // 0 before the first tick.
  __u64 next_tick;
  __u64 unweighed;  // Of a period that a restart cut short.
};

struct wick_cpu {
  __u64 runs[WICK_CONTEXTS];  // Odd while a program is inside, and so may write to the counts.
  __u64 nanoseconds[WICK_CONTEXTS];
  __u64 lost[WICK_LOSSES];
  __u64 paid_until;  // When this CPU will have earned the time that programs have spent on it.
  __u64 untimed_hooks;
  __u64 hook_nanoseconds;
  __u64 stall_nanoseconds;  // The part of `nanoseconds` that the stacks of stalls took.
  __u64 busy_ticks;
  struct wick_timer timer;
  __u64 missing_ticks;  // Not yet known to be stolen or lost.
  __u64 missing_since;
  __u64 stolen_accounted;
  __u64 stolen_when_ignored;
  __u64 was_idle;  // At the last tick.
  __u64 stack_copies;
  __u64 picked_faults;
  __u64 faults_paid_until;  // Like `paid_until`, in stacks: of all processes, and of the young ones.
  __u64 young_faults_paid_until;
  __u32 is_left_alone;   // The daemon's word that nothing is to be recorded here.
  __u32 has_had_target;  // While it was left alone.
} __attribute__((aligned(64)));

enum wick_target_kind { WICK_TARGET_PIDS = 1, WICK_TARGET_CGROUPS = 2, WICK_TARGET_COMMS = 4 };

#define WICK_PARKED_PLACES 4096

struct wick_control {
  // epoch << 1 | which of the two count maps to write. Stack ids hold for one epoch, so that the daemon can
  // forget them. One word, so that a program sees both change together.
  __u32 active;
  __u32 targets;            // Of wick_target_kind; 0 is the whole host.
  __s64 wall_clock_offset;  // CLOCK_REALTIME - CLOCK_MONOTONIC.
  __u64 threshold;          // Waits this long are kept exactly. 0 while off-CPU time is off.
  __u64 stall;              // And these as events.
  // A process may keep one stall in so many nanoseconds, and one that is WICK_REPEATED. 0: all of them.
  __u64 stall_spacing;
  __u64 idle_spacing;
  __u32 limits_crowds;  // Whether a scan describes only some of the waits at one place.
  __u32 sees_switches;  // Whether the switch hook runs. Waits do not need it.
  __u32 counters;       // How many.
  // These change when waits or counters are switched on, and so outdate what threads have gathered before.
  __u32 wait_generation;
  __u32 counter_generation;
  __u32 scan;  // Of wick_scan.
  __u32 scan_serial;
  __u32 is_last_scan;       // The hooks stop after it, so it credits short waits too.
  __u32 event_stride;       // One in so many of the events' samples is taken, and weighs for all.
  __u32 adopt_all;          // Whether any thread can become a target later, without a fork.
  __u32 files_version;      // Changes with any file's entry, and at each drain.
  __u32 interpreters;       // How many tables with the facts of a runtime have been loaded.
  __u32 names_subjects;     // Whether waits get their file or peer.
  __u32 watches_processes;  // Whether their sizes and exits are recorded.
  __u32 samples_faults;
  __u32 watched_tid;
  __u32 own_pid;
  __u32 has_probes;  // Whether a sample can find a thread in the middle of a uprobe's hit.
  // Those at which threads have lately only waited for work. Each has its top half in the slot
  // that its bottom half names.
  __u32 parked_places[WICK_PARKED_PLACES];
};
