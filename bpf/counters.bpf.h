// Counter deltas. The counters count for a whole CPU, so each switch settles what has been counted since the
// last reading with the thread that leaves. The thread's share goes to its next sample, or else is flushed.
//
// Switches and timer samples both run with interrupts off, so they never meet on a CPU.
#pragma once

#include "bpf/counts.bpf.h"
#include "bpf/stack_ids.bpf.h"
#include "bpf/threads.bpf.h"

// Some kernels refuse the helper that also gives the times for which a counter was enabled and running.
const volatile __u32 can_scale_counters = 1;

// At CPU * WICK_MAX_COUNTERS + counter.
struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __type(key, __u32);
  __type(value, __u32);
} counter_events SEC(".maps");

struct readings {
  __u32 generation;
  struct bpf_perf_event_value last[WICK_MAX_COUNTERS];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct readings);
} readings SEC(".maps");

static __always_inline bool read_counter(__u64 index, struct bpf_perf_event_value* value) {
  if (can_scale_counters)
    return bpf_perf_event_read_value(&counter_events, index, value, sizeof(*value)) == 0;
  *value = (struct bpf_perf_event_value){.counter = bpf_perf_event_read(&counter_events, index)};
  return (__s64)value->counter >= 0;
}

// Reads this CPU's counters, and adds what is new to `thread`, if there is one.
__noinline int settle_counters(struct thread* thread) {
  const __u32 zero = 0;
  struct readings* cpu = bpf_map_lookup_elem(&readings, &zero);
  if (!cpu) return 0;
  const __u32 generation = control.counter_generation;
  if (cpu->generation != generation) thread = NULL;  // The first readings only set the base.
  cpu->generation = generation;
  if (thread && thread->counter_generation != generation) {
    __builtin_memset(thread->counters, 0, sizeof(thread->counters));
    thread->counter_generation = generation;
  }

  const __u64 first = (__u64)bpf_get_smp_processor_id() * WICK_MAX_COUNTERS;
  const __u64 count = below(control.counters, WICK_MAX_COUNTERS + 1);
  for (__u64 i = 0; i < count; i++) {
    struct bpf_perf_event_value now;
    if (!read_counter(first + i, &now)) {
      count_loss(WICK_LOST_COUNTER_READS, 1);
      cpu->generation = 0;
      return 0;
    }
    if (thread) {
      thread->counters[i].counter += now.counter - cpu->last[i].counter;
      thread->counters[i].enabled += now.enabled - cpu->last[i].enabled;
      thread->counters[i].running += now.running - cpu->last[i].running;
    }
    cpu->last[i] = now;
  }
  return 0;
}

// count * enabled / running, for a counter that had to share the hardware. Splitting the ratio avoids
// overflow.
static __always_inline __u64 scaled(const struct bpf_perf_event_value* share) {
  if (share->running >= share->enabled) return share->counter;
  const __u64 fraction_bits = 10;
  return share->counter * ((share->enabled << fraction_bits) / share->running) >> fraction_bits;
}

// Moves the thread's share into s->count. Time for which a counter did not run stays until it has run again.
__noinline int take_counters(struct scratch* s, struct thread* thread, bool is_last) {
  if (!s || !thread || thread->counter_generation != control.counter_generation) return 0;
  const __u64 count = below(control.counters, WICK_MAX_COUNTERS + 1);
  for (__u64 i = 0; i < count; i++) {
    struct bpf_perf_event_value* share = &thread->counters[i];
    if (share->running == 0 && share->enabled > 0) {
      if (is_last) count_loss(WICK_LOST_COUNTER_READS, 1);
      continue;
    }
    s->count.counters[i] = scaled(share);
    *share = (struct bpf_perf_event_value){};
  }
  return 0;
}

static __always_inline bool has_counted(const struct thread* thread) {
  __u64 any = 0;
  for (int i = 0; i < WICK_MAX_COUNTERS; i++)
    any |= thread->counters[i].counter | thread->counters[i].enabled;
  return any && thread->counter_generation == control.counter_generation;
}

// Hands in the share of a thread that is not running. At its last switch, `context` gives that a kernel
// stack.
static __always_inline void flush_counters(struct thread* thread, struct task_struct* task, void* context) {
  const enum wick_context place = context ? WICK_IN_SWITCH : WICK_IN_SCAN;
  const enum verdict verdict = thread->pid && has_counted(thread) ? judge_visible(task) : NOT_TARGET;
  struct wick_cpu* cpu = this_cpu();
  if (verdict == NOT_TARGET || !cpu) return;
  const __u64 now = bpf_ktime_get_ns();
  struct scratch* s = begin_run(cpu, place, now);
  if (!s) return;
  begin_count(s, task, verdict, now);
  if (!s->key.pid || !s->key.tid) {
    s->key.pid = thread->pid;
    s->key.tid = thread->tid;
  }
  take_counters(s, thread, context != NULL);
  if (context) take_kernel_stack(s, context);
  add_count(s);
  leave_run(cpu, place);
}
