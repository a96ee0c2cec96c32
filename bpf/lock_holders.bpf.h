// Who held a lock while others waited for it. In a queue for a lock each thread wakes the next, so most of a
// wait has passed before its waker got the lock. That part is credited to the holders before.
//
// A hold ends with a futex call that wakes one thread. The lock remembers a few holds with the stack of that
// call: long ones always, and short ones by the picks that short waits get. A wait credits its waker with the
// waker's own hold, and each remembered hold with what the two have in common. From a release until the woken
// thread has a CPU, nobody holds the lock. That time is shared among the holders who made the queue.
//
// A futex counts as a lock once a thread that it woke has woken one that was waiting even then. So whoever
// signals a condition keeps all the credit.
#pragma once

#include "bpf/counts.bpf.h"
#include "bpf/futexes.bpf.h"
#include "bpf/holds.bpf.h"

#define SHORTEST_SHARED_WAIT 100000  // A shorter one is its waker's, so that storms of switches cost no more.
#define THINNED_PER_CREDIT 8  // Of the stalls that are thinned, one in so many credits the holders for all.

// One wake-up on its way through the hook.
struct release {
  __u64 began;  // The wait.
  __u64 now;
  __u64 recorded;  // Its weight, unless it is thinned.
  __u64 own;       // How much of the wait is the waker's.
  __u64 taken;     // When the waker's hold began.
  __u64 weight;    // Of that hold, if it is to be remembered.
  __u32 slot;
  bool has_lock;     // Which is in use until end_release().
  bool needs_stack;  // Even if the wait is not recorded.
  bool is_remembered;
};

// The entry of `futex`, for this CPU alone. A lock with a queue keeps its slot while it is busy.
static __always_inline struct lock* use_lock(const struct release* release, __u64 futex, bool may_add) {
  struct lock* lock = lock_in(release->slot);
  if (!lock) return NULL;
  if (lock->futex != futex && (!may_add || (lock->has_had_queue && lock->released + SECOND > release->now)))
    return NULL;
  if (__sync_val_compare_and_swap(&lock->is_in_use, 0, 1) != 0) return NULL;
  if (lock->futex == futex) return lock;
  lock->futex = futex;
  lock->known_since = lock->released = release->began;
  lock->has_had_queue = false;
  if (lock->last_hold_ended <= release->began) return lock;
  for (int i = 0; i < HOLDS; i++) lock->holds[i].to = 0;  // Those of another futex.
  lock->last_hold_ended = 0;
  return lock;
}

// Divides the time since the last release between the waker's hold and the time before it had the lock.
static __always_inline void time_hold(struct release* release, struct lock* lock, __u64 taken,
                                      __u64 threshold) {
  const __u64 from = later_of(release->began, lock->released);
  const bool was_free = lock->has_had_queue && from < taken && taken < release->now &&
                        share_free_time(release->slot, release->began, from, taken, threshold);
  release->taken = was_free ? taken : from;
  const __u64 length = release->now - release->taken;
  if (!lock->has_had_queue) {
    release->weight = length < threshold ? 0 : length;
    return;
  }
  release->weight = weigh_hold(lock, length, threshold);
  release->needs_stack = release->weight != 0;
  release->own = length + later_of(lock->known_since, release->began) - release->began;
}

// In the waker, once thread->blocked has ended and has its fate. This and end_release() are not inlined,
// since the hook needs all of its stack for a walk.
static __noinline void begin_release(struct release* release, struct thread* thread,
                                     struct task_struct* woken) {
  const struct wait_part* wait = &thread->blocked;
  *release = (struct release){.began = wait->end - wait->length,
                              .now = wait->end,
                              .recorded = thread->fate & THINNED ? 0 : wait->weight,
                              .own = wait->length};
  struct task_struct* task = bpf_get_current_task_btf();
  const __u64 futex = wait->length < SHORTEST_SHARED_WAIT ? 0 : futex_handed_to(woken, task);
  if (!futex) return;
  const struct thread* waker = thread_of(task);
  const bool has_waited = waker && waker->futex == futex >> 32;
  thread->futex = futex >> 32;
  thread->took_futex = 0;
  const __u64 threshold = control.threshold < control.stall ? control.threshold : control.stall;
  release->slot = futex % LOCKS;
  struct lock* lock =
      use_lock(release, futex, has_waited || (release->recorded && release->own >= threshold));
  if (!lock) return;
  release->has_lock = true;
  if (lock->released >= release->now) return;  // A later release has overtaken this one.
  if (has_waited && release->began < lock->released) lock->has_had_queue = true;
  time_hold(release, lock, has_waited ? waker->took_futex : 0, threshold);
}

static __always_inline __u64 wakers_share(const struct release* release) {
  return part_of(release->recorded, release->own, release->now - release->began);
}

// Once s->key describes the waker.
static __always_inline void remember_hold(struct release* release, const struct scratch* s) {
  struct lock* lock = release->weight ? lock_in(release->slot) : NULL;
  if (!lock) return;
  struct hold* hold = &lock->holds[below(make_room_for_hold(release->slot, release->began), HOLDS)];
  hold->from = release->taken;
  hold->to = lock->last_hold_ended = release->now;
  hold->weight = release->weight;
  hold->epoch = epoch_of(s);
  hold->key = s->key;
  release->is_remembered = true;
}

// Adds s->count under a hold's key, with what s->key says about the wait. The daemon has forgotten the stacks
// of an earlier epoch, so a hold from then names only its thread.
__noinline int credit_hold(struct scratch* s, __u32 slot, __u32 index, __u64 unless_ended_at) {
  const struct lock* lock = lock_in(slot);
  if (!s || !lock || !s->count.amount) return 0;
  const struct hold* hold = &lock->holds[below(index, HOLDS)];
  if (hold->to == unless_ended_at) return 0;
  const __u16 of_the_wait = WICK_IF_OTHER_MATCHES | WICK_ENDS_A_STALL;
  const __u16 flags = (s->key.flags & of_the_wait) | (hold->key.flags & ~of_the_wait);
  const struct wick_name woken = s->key.other;
  const __u32 second = s->key.second;
  const __u32 until = s->key.until;
  s->key = hold->key;
  s->key.flags = flags;
  s->key.other = woken;
  s->key.second = second;
  s->key.until = until;
  if (hold->epoch != epoch_of(s)) s->key.kernel_stack = s->key.user_stack = WICK_NO_STACK;
  return add_count(s);
}

// A short wait needs no pick of its own here, since the holds are picks. Of a stall, a scan may have counted
// a part. The waker has had its share, unless the stall is thinned.
static __always_inline void credit_holders(const struct release* release, const struct thread* thread,
                                           struct task_struct* woken) {
  const bool is_thinned = thread->fate & THINNED;
  if (is_thinned && bpf_get_prandom_u32() % THINNED_PER_CREDIT != 0) return;
  const enum verdict verdict = judge(woken);
  struct wick_cpu* cpu = verdict == NOT_TARGET ? NULL : this_cpu();
  const __u64 now = bpf_ktime_get_ns();
  struct scratch* s = cpu && !cpu->is_left_alone ? begin_run(cpu, WICK_IN_WAKEUP, now) : NULL;
  if (!s) return;
  s->key = (struct wick_count_key){.flags = thread->fate ? WICK_ENDS_A_STALL : 0};
  s->count = (struct wick_count){};
  if (verdict == TARGET_IF_NAME_MATCHES) {
    s->key.flags |= WICK_IF_OTHER_MATCHES;
    read_process_name(&s->key.other, woken);
  }
  const struct wait_part* wait = &thread->blocked;
  const __u64 weight = thread->fate ? wait->weight : wait->length;
  set_wait(s, WICK_KIND_WAKEUP, weight, wait->length, wait->end);
  const __u64 scale = part_of(1 << 16, weight, wait->length) * (is_thinned ? THINNED_PER_CREDIT : 1);
  const __u64 wakers_hold = is_thinned ? 0 : release->now;
  for (__u32 i = 0; i < HOLDS; i++) {
    s->count.amount = share_of_hold(release->slot, i, release->began) * scale >> 16;
    credit_hold(s, release->slot, i, wakers_hold);
  }
  end_run(cpu, WICK_IN_WAKEUP, now);
}

static __noinline void end_release(const struct release* release, const struct thread* thread,
                                   struct task_struct* woken) {
  struct lock* lock = release->has_lock ? lock_in(release->slot) : NULL;
  if (!lock) return;
  if (release->own < thread->blocked.length && lock->last_hold_ended > release->began)
    credit_holders(release, thread, woken);
  if (!lock->has_had_queue && !release->is_remembered) lock->known_since = release->now;
  lock->released = later_of(lock->released, release->now);
  __sync_lock_test_and_set(&lock->is_in_use, 0);
}
