// Which stalls get a walk and an event when there are too many. The common give way before the rare, and each
// process has an allowance of its own, so one with thousands of threads pays for them alone.
//
// A place is a cheap guess at a stack: the process, the instruction, the stack's depth and the kind of
// thread. It decides only whose allowance a stall uses. A stall that is kept is always walked, and one that
// is thinned goes into a sum that takes the stack of the last one kept at its place.
#pragma once

#include "bpf/threads.bpf.h"

// However low a process's rate, so many can come at once. A place has half of each.
#define STALLS_AT_ONCE 512
#define IDLE_WAITS_AT_ONCE 32
// So many equal stacks in a row show that a place is one wait.
#define EQUAL_STACKS 16
// A process with more threads than this has too many to walk each one's wait.
#define MOST_THREADS_APART 128
// Where idle waits end closer together than this, even their sums cost too much, and one in so many counts
// for all.
#define FLOOD_SPACING 2000000ULL
#define FLOOD_STRIDE 8
// A known place keeps a stall this often, for the daemon to take the stack from.
#define LONGEST_THINNING (30 * SECOND)
// So many open waits get a stack each. The others are a crowd.
#define OPEN_WAITS_AT_A_PLACE 256
#define OPEN_WAITS_IN_A_PROCESS 2048

// Fills with each stall that is kept, and loses one in each `spacing` nanoseconds.
struct bucket {
  __u64 level;
  __u64 drained;  // Up to then.
};

static __always_inline bool is_full(struct bucket* bucket, __u64 size, __u64 spacing, __u64 now) {
  const __u64 level = bucket->level;
  const __u64 drained = bucket->drained;
  const __u64 gone = now > drained ? (now - drained) / spacing : 0;
  bucket->level = gone < level ? level - gone : 0;
  bucket->drained = gone < level ? drained + gone * spacing : now;
  return bucket->level >= size;
}

// Of a place or of a whole process. Threads race for these, and an error of one costs nothing.
struct allowance {
  struct bucket buckets[2];  // For stalls, and for repeated ones.
  __u64 last_kept;
  __u64 last_thinned;
  __u64 flooded;  // How many have come in a flood.
  __u64 stack;
  __u32 epoch;  // Of `stack`.
  __u32 equal_stacks;
  __u32 scan_serial;
  __u32 open_waits;  // That this scan has met.
};

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __type(key, __u64);
  __type(value, struct allowance);
} allowances SEC(".maps");

static __always_inline struct allowance* allowance_of(__u64 key) {
  struct allowance* known = bpf_map_lookup_elem(&allowances, &key);
  if (known) return known;
  static const struct allowance fresh;
  bpf_map_update_elem(&allowances, &key, &fresh, BPF_NOEXIST);
  return bpf_map_lookup_elem(&allowances, &key);
}

static __always_inline __u64 process_key(struct task_struct* task) { return wick_mix(~0ULL, task->tgid); }

// A thread is preempted anywhere.
static __always_inline __u64 runqueue_place(struct task_struct* task) {
  return wick_mix(process_key(task), 1);
}

// C libraries keep a thread's id at the top of its stack, so the threads of a pool agree on the depth. They
// also agree on the first letters of their names, which set apart others that are as deep by chance.
static __always_inline __u64 blocked_place(struct task_struct* task) {
  const struct pt_regs* saved = (const struct pt_regs*)bpf_task_pt_regs(task);
#ifdef WICK_ARM64
  const __u64 pc = saved->pc;
#else
  const __u64 pc = saved->ip;
#endif
  const __u64 top = (__u64)task->clear_child_tid;
  const __u32 name = *(const __u32*)task->comm;
  const __u64 letters = name & (name >> 6 & 0x01010101) * 0xff;
  return wick_mix(wick_mix(process_key(task), pc), (top ? top - saved->sp : 0) ^ letters << 32);
}

// What a thread's own history says of a stall.
enum habit { NO_HABIT, LIKE_BEFORE, LONGER_THAN_BEFORE };

// The key of an allowance for the processes that have no entry yet. With more processes than entries, that is
// all of them.
#define NEWCOMERS 0

static __always_inline int thin_repeat(struct allowance* here, __u64 now) {
  const bool is_flood = now - here->last_thinned < FLOOD_SPACING;
  here->last_thinned = now;
  if (!is_flood) return REPEATED | THINNED;
  return REPEATED | THINNED |
         (__sync_fetch_and_add(&here->flooded, 1) % FLOOD_STRIDE ? SKIPPED : FOR_THE_SKIPPED);
}

// Whether a stall is kept. One at a quiet place, or one that is long for its thread, may use a reserve.
__noinline int choose_fate(__u64 place, __u64 process, __u64 now, enum habit habit) {
  struct allowance* here = allowance_of(place);
  if (!here) return KEPT;
  const bool is_repeated = habit == LIKE_BEFORE && here->equal_stacks >= EQUAL_STACKS;
  const int kind = is_repeated ? REPEATED : 0;
  const __u64 spacing = is_repeated ? control.idle_spacing : control.stall_spacing;
  __u64 size = is_repeated ? IDLE_WAITS_AT_ONCE : STALLS_AT_ONCE;
  if (habit == LONGER_THAN_BEFORE) size += STALLS_AT_ONCE / 4;
  const bool is_due = here->last_kept && now > here->last_kept + LONGEST_THINNING;
  if (spacing && !is_due) {
    struct bucket* of_place = is_repeated ? &here->buckets[1] : &here->buckets[0];
    if (is_full(of_place, size / 2, 2 * spacing, now)) return is_repeated ? thin_repeat(here, now) : THINNED;
    struct allowance* all = allowance_of(process);
    if (!all) return kind | KEPT;
    struct bucket* of_process = is_repeated ? &all->buckets[1] : &all->buckets[0];
    if (is_full(of_process, of_place->level ? size : 2 * size, spacing, now)) return kind | THINNED;
    if (!all->last_kept) {
      all->last_kept = now;
      struct allowance* shared = allowance_of(NEWCOMERS);
      if (!shared) return kind | KEPT;
      if (is_full(&shared->buckets[0], 4 * STALLS_AT_ONCE, spacing / 4 + 1, now)) return kind | THINNED;
      shared->buckets[0].level++;
    }
    of_place->level++;
    of_process->level++;
  }
  here->last_kept = now;
  return kind | KEPT;
}

static __always_inline __u8 fate_of(struct thread* thread, struct task_struct* task, __u64 place, __u64 now,
                                    enum habit habit) {
  const bool is_listed = thread->is_listed;
  thread->is_listed = false;
  const __u8 fate = choose_fate(place, process_key(task), now, habit);
  return is_listed ? (fate & REPEATED) | KEPT : fate;
}

static __always_inline enum habit habit_of(const struct thread* thread, struct task_struct* task, __u64 place,
                                           __u64 length) {
  const __u64 longest = thread->longest;
  // Brief waits of changing lengths may be a slow upstream. Only the daemon can tell a pool's idle workers.
  const bool is_as_long = (length >= SECOND / 2 && longest >= SECOND / 2) ||
                          (length + length / 16 >= longest && length - length / 4 <= longest);
  if (is_as_long && place == thread->place && (__u32)task->nvcsw - thread->sleeps_at_stall == 1 &&
      (thread->has_stack_of_place || task->signal->nr_threads > MOST_THREADS_APART))
    return LIKE_BEFORE;
  if (longest && length > 4 * longest) return LONGER_THAN_BEFORE;
  const bool is_parked = control.parked_places[place % WICK_PARKED_PLACES] == place >> 32;
  return is_parked && place == thread->place && thread->has_stack_of_place ? LIKE_BEFORE : NO_HABIT;
}

// For a blocked stall that has just ended.
static __always_inline void judge_blocked_stall(struct thread* thread, struct task_struct* task) {
  const __u64 length = thread->blocked.length;
  const __u64 place = blocked_place(task);
  thread->fate = fate_of(thread, task, place, thread->blocked.end, habit_of(thread, task, place, length));
  if (thread->fate & SKIPPED) thread->blocked.weight = 0;
  const __u64 faded = thread->longest - thread->longest / 8;
  thread->longest = length > faded ? length : faded;
  if (place != thread->place) thread->has_stack_of_place = false;
  thread->place = place;
  thread->sleeps_at_stall = task->nvcsw;
}

// For a stall whose stacks are in s->key. Their ids are new in each epoch. Returns whether they are the
// place's usual ones. An interpreter has the same place for all waits in one of its native functions.
__noinline int note_stack_at(struct scratch* s, __u64 place) {
  struct allowance* here = s ? bpf_map_lookup_elem(&allowances, &place) : NULL;
  if (!here) return 0;
  const __u64 stack = wick_mix(s->key.kernel_stack, s->key.user_stack);
  const __u32 epoch = s->active >> 1;
  if (!s->runtime.base && here->stack == stack) {
    here->equal_stacks++;
  } else if (s->runtime.base || here->epoch == epoch) {
    here->equal_stacks = 0;
  }
  here->stack = stack;
  here->epoch = epoch;
  return here->equal_stacks > 0;
}

// Counts an open wait in this scan, and returns how many there are so far.
__noinline __u32 count_open_wait(__u64 key) {
  struct allowance* allowance = allowance_of(key);
  if (!allowance) return 0;
  if (allowance->scan_serial != control.scan_serial) allowance->open_waits = 0;
  allowance->scan_serial = control.scan_serial;
  return ++allowance->open_waits;
}

static __always_inline bool is_one_of_a_crowd(struct task_struct* task, __u64 place) {
  return control.limits_crowds && (count_open_wait(place) > OPEN_WAITS_AT_A_PLACE ||
                                   count_open_wait(process_key(task)) > OPEN_WAITS_IN_A_PROCESS);
}
