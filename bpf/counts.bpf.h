// Samples add up in the kernel. Two maps take turns, and the daemon empties the idle one.
#pragma once

#include "bpf/files.bpf.h"

struct count_map {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, struct wick_count_key);
  __type(value, struct wick_count);
};
struct count_map even_counts SEC(".maps");
struct count_map odd_counts SEC(".maps");

// Starts an empty count of `task` at the monotonic time `now`, without stacks.
static __always_inline void begin_count(struct scratch* s, struct task_struct* task, enum verdict verdict,
                                        __u64 now) {
  s->task = (__u64)task;
  s->mm = (__u64)task->mm;
  s->count = (struct wick_count){};
  s->key = (struct wick_count_key){
      .pid = pid_of(task),
      .tid = tid_of(task),
      .second = (now + control.wall_clock_offset) / 1000000000,
      .if_name_matches = verdict == TARGET_IF_NAME_MATCHES,
  };
  read_name(s->key.comm, task->group_leader);
  read_name(s->key.thread, task);
  const __u64 program = (__u64)BPF_CORE_READ(task, mm, exe_file);
  if (program) {
    identify_file(s, program, 0, 0);
    s->key.program = s->mapping.file.id;
  }
}

static __always_inline bool add_to_map(void* map, struct scratch* s) {
  struct wick_count* count = bpf_map_lookup_elem(map, &s->key);
  if (!count) return bpf_map_update_elem(map, &s->key, &s->count, BPF_NOEXIST) == 0;
  __sync_fetch_and_add(&count->samples, s->count.samples);
  __sync_fetch_and_add(&count->nanoseconds, s->count.nanoseconds);
  return true;
}

// Adds s->count under s->key.
__noinline int add_count(struct scratch* s) {
  s = as_map_memory(s);
  if (!s) return 0;
  if (s->turn & 1 ? add_to_map(&odd_counts, s) : add_to_map(&even_counts, s)) return 0;
  struct wick_count_record* record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
  if (!record) {
    count_loss(WICK_LOST_COUNTS_FULL, 1);
    return 0;
  }
  record->type = WICK_RECORD_COUNT;
  record->key = s->key;
  record->count = s->count;
  bpf_ringbuf_submit(record, wake_if_filling());
  return 0;
}
