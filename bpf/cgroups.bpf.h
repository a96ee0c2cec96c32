// Tells the daemon the path of a sampled task's cgroup, which may be gone by the time the sample is drained.
#pragma once

#include "bpf/announcements.bpf.h"
#include "bpf/tasks.bpf.h"

static long climb_cgroups(__u64 step, struct loop* loop) {
  (void)step;
  struct scratch* s = loop->s;
  struct cgroup* cgroup = (struct cgroup*)s->cgroup_cursor;
  s->cgroup_cursor = (__u64)BPF_CORE_READ(cgroup, self.parent, cgroup);
  if (!s->cgroup_cursor || s->cgroup.path_size >= WICK_PATH_SIZE) return LOOP_BREAK;
  const long size = bpf_probe_read_kernel_str(s->cgroup.path + below(s->cgroup.path_size, WICK_PATH_SIZE),
                                              WICK_COMPONENT_SIZE, BPF_CORE_READ(cgroup, kn, name));
  if (size <= 0) return LOOP_BREAK;
  s->cgroup.path_size += size;
  return LOOP_CONTINUE;
}

// For the cgroup in s->key. Returns whether the daemon has it.
__noinline int announce_cgroup(struct scratch* s, __u64 mark) {
  s = as_map_memory(s);
  __u64* sent = s ? announcement_of(mark) : NULL;
  if (!sent) return 0;
  if (*sent == mark) return 1;
  s->cgroup.type = WICK_RECORD_CGROUP;
  s->cgroup.epoch = epoch_of(s);
  s->cgroup.id = s->key.cgroup;
  s->cgroup.path_size = 0;
  struct loop loop = {s};
  bpf_loop(MAX_CGROUP_DEPTH, climb_cgroups, &loop, 0);
  s->cgroup.path_is_whole = s->cgroup_cursor == 0;
  if (bpf_ringbuf_output(&ring, &s->cgroup, sizeof(s->cgroup), wake_if_filling())) return 0;
  *sent = mark;
  return 1;
}

static __always_inline void note_cgroup(struct scratch* s, struct task_struct* task) {
  struct cgroup* cgroup = task->cgroups->dfl_cgrp;
  s->key.cgroup = cgroup->kn->id;
  const __u64 mark = mark_of(s, WICK_RECORD_CGROUP, s->key.cgroup);
  if (s->cgroup_sent == mark) return;
  s->cgroup_cursor = (__u64)cgroup;
  if (announce_cgroup(s, mark)) s->cgroup_sent = mark;
}
