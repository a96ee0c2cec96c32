// Samples add up in the kernel. They go to one of two maps, and the daemon empties the idle one.
#pragma once

#include "bpf/cgroups.bpf.h"
#include "bpf/files.bpf.h"

struct count_map {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, struct wick_count_key);
  __type(value, struct wick_count);
};
struct count_map even_counts SEC(".maps");
struct count_map odd_counts SEC(".maps");

static __always_inline __u64 root_of(struct task_struct* task) {
  return (__u64)BPF_CORE_READ(task, fs, root.dentry);
}

// A function of its own, so that the verifier follows its branches once.
__noinline __u32 kind_of_root(__u64 root) {
  if (!root) return WICK_NO_ROOT;
  return root == own_root.dentry ? WICK_SAME_ROOT : WICK_OTHER_ROOT;
}

static __always_inline __u64 unix_time(__u64 monotonic) { return monotonic + control.wall_clock_offset; }
static __always_inline __u32 unix_second(__u64 monotonic) { return unix_time(monotonic) / SECOND; }

// Finding a mapping and its file takes about eight cache misses, so the last walk's are kept if the kernel
// says that no mapping has changed since. Before Linux 6.4 it does not count changes.
static __always_inline void forget_stale_mappings(struct scratch* s, struct task_struct* task) {
  const struct mm_struct* mm = task->mm;
  const struct mm_struct___before_6_14* older = (const void*)mm;
  __u32 changes = s->version.changes + 1;
  if (bpf_core_field_exists(mm->mm_lock_seq)) {
    changes = mm->mm_lock_seq.sequence;
  } else if (bpf_core_field_exists(older->mm_lock_seq)) {
    changes = older->mm_lock_seq;
  }
  const struct memory_version now = {s->mm, task->tgid, task->self_exec_id, changes, control.files_version};
  const struct memory_version* last = &s->version;
  if (now.mm == last->mm && now.pid == last->pid && now.execs == last->execs &&
      now.changes == last->changes && now.files == last->files)
    return;
  s->version = now;
  s->recent_count = 0;
  s->program = WICK_NO_FILE;
}

// All that takes no scratch space.
static __always_inline void describe_thread(struct wick_count_key* key, struct task_struct* task,
                                            enum verdict verdict, __u64 now) {
  *key = (struct wick_count_key){
      .pid = pid_of(task),
      .tid = tid_of(task),
      .second = unix_second(now),
      .uid = task->cred->uid.val,
      .flags = verdict == TARGET_IF_NAME_MATCHES ? WICK_IF_NAME_MATCHES : 0,
  };
  key->root = kind_of_root(root_of(task));
  read_name(key->comm, task->group_leader);
  read_name(key->thread, task);
}

// Starts an empty count of `task` at the monotonic time `now`, without stacks.
static __always_inline void begin_count(struct scratch* s, struct task_struct* task, enum verdict verdict,
                                        __u64 now) {
  s->task = (__u64)task;
  s->mm = (__u64)task->mm;
  s->count = (struct wick_count){};
  s->stall.began = 0;
  describe_thread(&s->key, task, verdict, now);
  note_cgroup(s, task);
  forget_stale_mappings(s, task);
  const __u64 program = s->program ? 0 : (__u64)BPF_CORE_READ(task, mm, exe_file);
  if (program) {
    identify_file(s, program, 0, 0);
    s->program = s->mapping.file.id;
  }
  s->key.program = s->program;
}

static __always_inline void set_sample(struct scratch* s, __u64 weight, __u64 now) {
  s->slot = unix_time(now) % SECOND / (SECOND / WICK_SLOTS);
  s->count.slots[below(s->slot, WICK_SLOTS)] = 1;
  s->count.samples = 1;
  s->count.amount = weight;
}

// Sets the amount to `weight`, for a wait of `length` that ended at `end`. A short one goes to the second of
// its end. A stall's weight is its time that has not been counted, and is spread over the seconds of that.
static __always_inline void set_wait(struct scratch* s, enum wick_kind kind, __u64 weight, __u64 length,
                                     __u64 end) {
  const __u32 last = unix_second(end);
  s->key.kind = kind;
  s->key.second = length >= control.stall ? unix_second(end - weight) : last;
  s->key.until = s->key.second < last ? last + 1 : 0;
  s->count.amount = weight;
  s->stall.began = 0;
}

// After set_wait(), makes the count an event of its own.
static __always_inline void set_stall(struct scratch* s, __u64 length, __u64 end, __u64 place) {
  end = unix_time(end);
  s->stall = (struct wick_stall){end - length, end - s->count.amount, end, place, 0, 0};
}

static __always_inline bool add_to_map(void* map, struct scratch* s) {
  struct wick_count* count = bpf_map_lookup_elem(map, &s->key);
  if (!count) return bpf_map_update_elem(map, &s->key, &s->count, BPF_NOEXIST) == 0;
  __sync_fetch_and_add(&count->amount, s->count.amount);
  if (s->count.samples) {
    __sync_fetch_and_add(&count->samples, s->count.samples);
    count->slots[below(s->slot, WICK_SLOTS)]++;  // A thread is sampled on one CPU at a time.
  }
  if (s->key.kind == WICK_KIND_CPU ? control.counters == 0 : s->key.kind < WICK_KIND_HEAP) return true;
  for (int i = 0; i < WICK_MAX_COUNTERS; i++) __sync_fetch_and_add(&count->counters[i], s->count.counters[i]);
  return true;
}

static __always_inline bool send_count(struct scratch* s) {
  struct wick_count_record* record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
  if (!record) return false;
  record->type = WICK_RECORD_COUNT;
  record->key = s->key;
  record->count = s->count;
  record->stall = s->stall;
  bpf_ringbuf_submit(record, wake_if_filling());
  return true;
}

// Adds s->count under s->key.
__noinline int add_count(struct scratch* s) {
  s = as_map_memory(s);
  if (!s) return 0;
  s->stall.began = 0;
  if (s->active & 1 ? add_to_map(&odd_counts, s) : add_to_map(&even_counts, s)) return 0;
  if (!send_count(s)) count_loss(WICK_LOST_COUNTS_FULL, 1);
  return 0;
}

// Sends s->count with s->stall. If the ring is full, its time at least goes into a sum.
__noinline int add_stall(struct scratch* s) {
  if (!s || send_count(s)) return 0;
  count_loss(WICK_LOST_STALLS, 1);
  return add_count(s);
}
