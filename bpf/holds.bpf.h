// The last few holds of each contended lock, for bpf/lock_holders.bpf.h. They are a sample whose weights add
// up to the right time, on average, over any stretch in which threads still wait.
#pragma once

#include "bpf/threads.bpf.h"

#define LOCKS 256
#define HOLDS 8

struct hold {
  __u64 from;
  __u64 to;
  __u64 weight;  // The time that it stands for.
  __u32 epoch;   // Of the stacks in `key`.
  struct wick_count_key key;
};

struct lock {
  __u64 futex;
  __u64 released;
  __u64 known_since;  // The holds stand for all the time from here to `released` in which a thread waited.
  __u64 last_hold_ended;
  __u32 is_in_use;  // By the hook on some CPU.
  bool has_had_queue;
  struct picker picker;
  struct hold holds[HOLDS];
};

// Each in the slot that its futex's id names.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, LOCKS);
  __type(key, __u32);
  __type(value, struct lock);
} contended_locks SEC(".maps");

static __always_inline struct lock* lock_in(__u32 slot) {
  return bpf_map_lookup_elem(&contended_locks, &slot);
}

static __always_inline __u64 later_of(__u64 one, __u64 other) { return one > other ? one : other; }

// amount * part / whole, which would overflow.
static __always_inline __u64 part_of(__u64 amount, __u64 part, __u64 whole) {
  if (part >= whole) return amount;
  return amount == whole ? part : amount * ((part << 16) / whole) >> 16;
}

// True with a chance of part / whole.
static __always_inline bool draw(__u64 part, __u64 whole) {
  return part_of(whole, bpf_get_prandom_u32(), 1ULL << 32) < part;
}

// What a hold adds to a wait that has lasted since `began`. A function of its own, like the next three, so
// that the verifier follows its branches once.
__noinline __u64 share_of_hold(__u32 slot, __u32 index, __u64 began) {
  const struct lock* lock = lock_in(slot);
  if (!lock) return 0;
  const struct hold* hold = &lock->holds[below(index, HOLDS)];
  if (hold->to <= later_of(began, lock->known_since)) return 0;
  return part_of(hold->weight, hold->to - began, hold->to - hold->from);
}

// The hold that adds least to such a wait, other than `except`.
__noinline __u32 lightest_hold(__u32 slot, __u64 began, __u32 except) {
  const struct lock* lock = lock_in(slot);
  if (!lock) return 0;
  __u64 least = ~0ULL;
  for (__u32 i = 0; i < HOLDS; i++) {
    // Of those that are over, the oldest.
    const __u64 share = share_of_hold(slot, i, began);
    const __u64 rank = (share ? 1ULL << 60 | share : lock->holds[i].to >> 4) << 3 | i;
    if (rank < least && i != except) least = rank;
  }
  return least % HOLDS;
}

// Frees a place. A futex wakes its longest waiter, so nobody needs a hold that ended before that one `began`.
// If all are needed, one of the two lightest takes the weight of both, with a chance that keeps sums right.
__noinline __u32 make_room_for_hold(__u32 slot, __u64 began) {
  struct lock* lock = lock_in(slot);
  const __u64 first = below(lightest_hold(slot, began, HOLDS), HOLDS);
  if (!lock || !share_of_hold(slot, first, began)) return first;
  const __u64 second = below(lightest_hold(slot, began, first), HOLDS);
  const __u64 both = lock->holds[first].weight + lock->holds[second].weight;
  const bool keeps_first = draw(lock->holds[first].weight, both);
  lock->holds[first].weight = lock->holds[second].weight = both;
  return keeps_first ? second : first;
}

// One of the holds within a wait, by its share. If picks have left none, the last before. Else HOLDS.
__noinline __u32 draw_hold(__u32 slot, __u64 began) {
  const struct lock* lock = lock_in(slot);
  if (!lock) return HOLDS;
  __u64 total = 0;
  __u64 newest = 0;
  for (__u32 i = 0; i < HOLDS; i++) {
    total += share_of_hold(slot, i, began);
    newest = later_of(newest, lock->holds[i].to / HOLDS * HOLDS | i);
  }
  if (!total) return newest > lock->known_since + HOLDS && newest + SECOND > began ? newest % HOLDS : HOLDS;
  for (__u32 i = 0; i < HOLDS; i++) {
    const __u64 share = share_of_hold(slot, i, began);
    if (draw(share, total)) return i;
    total -= share;
  }
  return HOLDS;
}

static __always_inline __u64 weigh_hold(struct lock* lock, __u64 length, __u64 threshold) {
  return length < threshold ? pick(&lock->picker, length, threshold) : length;
}

// Counts the time in which the lock was free as one more hold by an earlier holder. False if none is known.
__noinline int share_free_time(__u32 slot, __u64 began, __u64 from, __u64 to, __u64 threshold) {
  struct lock* lock = lock_in(slot);
  const __u64 drawn = draw_hold(slot, began);
  if (!lock || drawn >= HOLDS) return false;
  const __u64 weight = weigh_hold(lock, to - from, threshold);
  if (!weight) return true;
  struct hold* hold = &lock->holds[below(make_room_for_hold(slot, began), HOLDS)];
  *hold = lock->holds[below(drawn, HOLDS)];
  hold->from = from;
  hold->to = lock->last_hold_ended = to;
  hold->weight = weight;
  return true;
}
