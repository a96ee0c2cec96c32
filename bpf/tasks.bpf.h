// Who a task is, and whether it is a target.
#pragma once

#include "bpf/state.bpf.h"

#define MAX_PID_NAMESPACE_LEVELS 33
#define MAX_CGROUP_DEPTH 32
#define MAX_ANCESTORS 128

// The inode of the daemon's pid namespace, or 0 if that is the host's.
const volatile __u32 pid_namespace;

struct pid_set {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 32768);
  __type(key, __u32);
  __type(value, __u32);  // The named pid that it descends from.
};
struct pid_set named_pids SEC(".maps");   // As configured, so in the daemon's namespace.
struct pid_set target_pids SEC(".maps");  // Those and their living descendants, by the host's numbers.

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 1024);
  __type(key, __u64);
  __type(value, __u8);
} target_cgroups SEC(".maps");

// Whether a process name matches a glob. The daemon gives the verdict when it first sees the name.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 4096);
  __type(key, struct wick_name);
  __type(value, __u8);
} target_comms SEC(".maps");

// The number of a struct pid in the daemon's namespace, or 0 if it has none there.
__noinline __u32 number_in_namespace(__u64 address) {
  struct pid* pid = (struct pid*)address;
  const __u64 deepest = below(BPF_CORE_READ(pid, level), MAX_PID_NAMESPACE_LEVELS);
  for (__u64 level = 0; level <= deepest; level++) {
    struct upid* upid = (void*)pid->numbers + level * bpf_core_type_size(struct upid);
    if (BPF_CORE_READ(upid, ns, ns.inum) == pid_namespace) return BPF_CORE_READ(upid, nr);
  }
  return 0;
}

static __always_inline __u32 tid_of(struct task_struct* task) {
  return pid_namespace ? number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid)) : task->pid;
}

static __always_inline __u32 pid_of(struct task_struct* task) {
  return pid_namespace ? number_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid))
                       : task->tgid;
}

// For a pointer whose type the verifier does not know.
static __always_inline __u32 read_pid_of(struct task_struct* task) {
  return pid_namespace ? pid_of(task) : BPF_CORE_READ(task, tgid);
}

// The number by which the thread knows itself.
static __always_inline __u32 innermost_tid(struct task_struct* task) {
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  const __u64 level = below(BPF_CORE_READ(pid, level), MAX_PID_NAMESPACE_LEVELS);
  struct upid* upid = (void*)pid->numbers + level * bpf_core_type_size(struct upid);
  return BPF_CORE_READ(upid, nr);
}

// Of the walk's process. No other has it, nor has this one after an exec.
static __always_inline __u64 id_of_process(const struct scratch* s) {
  return wick_mix(wick_mix(0, s->mm), (__u64)s->version.execs << 32 | s->version.pid);
}

// What its thread-local variables count from.
static __always_inline __u64 thread_pointer_of(struct task_struct* task) {
#ifdef WICK_ARM64
  return BPF_CORE_READ(task, thread.uw.tp_value);
#else
  return BPF_CORE_READ(task, thread.fsbase);
#endif
}

// The top bit of the word's first 0 byte, and perhaps of later bytes.
static __always_inline __u64 zero_bytes(__u64 word) {
  return (word - 0x0101010101010101) & ~word & 0x8080808080808080;
}

// Older kernels leave the tail of an earlier name behind the 0, which would split equal keys.
static __always_inline void read_name(char* name, struct task_struct* task) {
  const __u64* from = (const __u64*)task->comm;
  __u64 words[2] = {from[0], from[1] << 8 >> 8};
  const __u64 first = zero_bytes(words[0]);
  const __u64 second = zero_bytes(words[1]);
  __u64 goes_on = ~first & (first - 1);  // Its top bit, in a form that costs the verifier no branch.
  barrier_var(goes_on);
  words[0] &= first ^ (first - 1);
  words[1] &= (second ^ (second - 1)) & (__u64)((__s64)goes_on >> 63);
  __builtin_memcpy(__builtin_assume_aligned(name, 4), words, WICK_NAME_SIZE);
}

__noinline int is_in_target_cgroup(__u64 address) {
  struct cgroup* cgroup = (struct cgroup*)address;
  for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
    const __u64 id = BPF_CORE_READ(cgroup, kn, id);
    if (bpf_map_lookup_elem(&target_cgroups, &id)) return 1;
    cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
  }
  return 0;
}

static __always_inline void read_process_name(struct wick_name* name, struct task_struct* task) {
  read_name(name->text, task->group_leader);
}

enum verdict { NOT_TARGET, TARGET, TARGET_IF_NAME_MATCHES };

static __always_inline enum verdict judge_visible(struct task_struct* task) {
  const __u32 pid = task->tgid;
  const __u32 targets = control.targets;
  if (targets == 0) return TARGET;
  if ((targets & WICK_TARGET_PIDS) && bpf_map_lookup_elem(&target_pids, &pid)) return TARGET;
  if ((targets & WICK_TARGET_CGROUPS) && is_in_target_cgroup((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp))) {
    return TARGET;
  }
  if (!(targets & WICK_TARGET_COMMS)) return NOT_TARGET;
  struct wick_name name __attribute__((aligned(8)));
  read_process_name(&name, task);
  const __u8* matches = bpf_map_lookup_elem(&target_comms, &name);
  if (!matches) return TARGET_IF_NAME_MATCHES;
  return *matches ? TARGET : NOT_TARGET;
}

static __always_inline enum verdict judge(struct task_struct* task) {
  // The idle task has no number, and nor has a task outside the daemon's pid namespace.
  return pid_of(task) == 0 ? NOT_TARGET : judge_visible(task);
}

static __always_inline void add_target_process(struct task_struct* task, __u32 named) {
  const __u32 pid = task->tgid;
  if (bpf_map_update_elem(&target_pids, &pid, &named, BPF_ANY)) count_loss(WICK_LOST_TARGETS_FULL, 1);
}

static __always_inline void forget_process(struct task_struct* task) {
  const __u32 pid = task->tgid;
  if (task->pid == task->tgid && bpf_map_lookup_elem(&target_pids, &pid))
    bpf_map_delete_elem(&target_pids, &pid);
}

// The kernel can skip the hook that forgets a process, so its number may still be here when it is used again.
static __always_inline void follow_child(struct task_struct* parent, struct task_struct* child) {
  if (child->pid != child->tgid) return;
  const __u32 pid = parent->tgid;
  const __u32* named = bpf_map_lookup_elem(&target_pids, &pid);
  if (named) {
    add_target_process(child, *named);
  } else {
    forget_process(child);
  }
}

// The nearest of a process and its ancestors that is named, or 0.
__noinline __u32 named_ancestor(__u64 address) {
  struct task_struct* task = (struct task_struct*)address;
  for (int generation = 0; generation < MAX_ANCESTORS; generation++) {
    const __u32 pid = read_pid_of(task);
    if (pid == 0) return 0;
    if (bpf_map_lookup_elem(&named_pids, &pid)) return pid;
    task = BPF_CORE_READ(task, real_parent);
  }
  return 0;
}
