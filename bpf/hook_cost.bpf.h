// What the scheduler's hooks cost when they take no stack. Timing every call would double that, so one call
// in so many is timed and stands for the others.
#pragma once

#include "bpf/state.bpf.h"

#define HOOKS_PER_TIMING 61  // A prime, so that each of the hooks is timed.

// More than this for the hook and for each counter is an interrupt's time, or the hypervisor's.
#define LONGEST_STEP 10000ULL
// No hook can time the way from its tracepoint and back. That takes about as long again as a quick call, and
// no more than this. `scripts/bench --only switching` compares the sum with the slowdown that a workload
// sees.
#define LONGEST_WAY_IN 200ULL

struct hook_timing {
  __u64 began;  // 0 if this call is not timed.
  __u64 in_stacks;
  bool is_left_alone;  // This CPU. Such calls are never timed.
};

static __always_inline __u64 time_in_stacks(const struct wick_cpu* cpu) {
  return cpu->nanoseconds[WICK_IN_WAKEUP] + cpu->nanoseconds[WICK_IN_RESUME];
}

static __always_inline struct hook_timing begin_hook(void) {
  struct wick_cpu* cpu = this_cpu();
  if (cpu && cpu->is_left_alone) return (struct hook_timing){.is_left_alone = true};
  if (!cpu || ++cpu->untimed_hooks < HOOKS_PER_TIMING) return (struct hook_timing){};
  cpu->untimed_hooks = 0;
  return (struct hook_timing){bpf_ktime_get_ns(), time_in_stacks(cpu), false};
}

static __always_inline int end_hook(struct hook_timing timing) {
  struct wick_cpu* cpu = timing.began ? this_cpu() : NULL;
  if (!cpu) return 0;
  const __u64 spent = bpf_ktime_get_ns() - timing.began - (time_in_stacks(cpu) - timing.in_stacks);
  const __u64 most = LONGEST_STEP * (1 + control.counters);
  if ((__s64)spent > 0)
    cpu->hook_nanoseconds +=
        ((spent < most ? spent : most) + wick_at_most(spent, LONGEST_WAY_IN)) * HOOKS_PER_TIMING;
  return 0;
}
