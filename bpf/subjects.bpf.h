// What a blocked thread waits on: a file, or the peer of a socket. The thread is asleep, or has just resumed
// and is still in its system call or fault. Where the answer is in doubt there is none.
#pragma once

#include "bpf/announcements.bpf.h"
#include "bpf/subjects/polls.bpf.h"
#include "bpf/threads.bpf.h"
#include "bpf/user_stack.bpf.h"

#define SUBJECT_QUOTAS 2048

// How many subjects a process has announced in a second. Two that share a slot share their quota.
struct subject_quota {
  __u32 second;
  __u32 used;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, SUBJECT_QUOTAS);
  __type(key, __u32);
  __type(value, struct subject_quota);
} subject_quotas SEC(".maps");

// A transfer waits for its file if it waits for a disk, and else for its socket. Between two files, there is
// no telling.
static __always_inline bool name_end_of_transfer(struct scratch* s, __u64 from, __u64 to,
                                                 bool waits_for_disk) {
  if (!waits_for_disk) return name_peer(s, sock_of(to)) || name_peer(s, sock_of(from));
  if (!name_file(s, to)) return name_file(s, from);
  return !name_file(s, from) && name_file(s, to);
}

__noinline int name_subject(struct scratch* s, bool waits_for_disk) {
  if (!s) return 0;
  const struct saved_registers* saved = &s->subject.saved;
  if (bpf_probe_read_kernel(&s->subject.saved, sizeof(*saved), (void*)s->subject.top) || is_32_bit(saved))
    return 0;
  const enum call_kind call = kind_of_call(call_number(saved));
  if (call == CALL_OTHER) return name_lookup(s);
  if ((call != CALL_NONE && has_returned(saved)) || !copy_call_frames(s)) return 0;
  if (call == CALL_NONE) return name_faulting_file(s);
  if (call == CALL_POLL) return name_polled_peer(s);
  if (call == CALL_MSYNC) return name_mapped_file(s, call_argument(saved, 0));

  const __u64 file = held_file(s, call_argument(saved, 0));
  if (!file) return 0;
  if (call == CALL_EPOLL) return name_epolled_peer(s, file);
  if (call == CALL_SENDFILE || call == CALL_SPLICE) {
    const __u64 other =
        held_file(s, call == CALL_SENDFILE ? call_argument(saved, 1) : call_argument(saved, 2));
    return other && name_end_of_transfer(s, other, file, waits_for_disk);
  }
  const __u64 sock = sock_of(file);
  if (call == CALL_CONNECT) return name_peer_to_be(s, sock);
  return sock ? name_peer(s, sock) : name_file(s, file);
}

static long hash_subject_word(__u64 step, struct loop* loop) {
  struct wick_subject_record* record = &loop->s->subject.record;
  record->id = wick_mix(record->id, ((__u64*)record->path)[below(step, sizeof(record->path) / 8)]);
  return LOOP_CONTINUE;
}

static __always_inline bool take_subject_quota(const struct scratch* s) {
  const __u32 slot = (s->key.pid * 2 + s->subject.is_stall) % SUBJECT_QUOTAS;
  struct subject_quota* quota = bpf_map_lookup_elem(&subject_quotas, &slot);
  if (!quota) return false;
  const __u32 second = bpf_ktime_get_ns() / SECOND;
  if (quota->second != second) *quota = (struct subject_quota){second, 0};
  return quota->used++ < (s->subject.is_stall ? WICK_NEW_SUBJECTS_IN_STALLS : WICK_NEW_SUBJECTS_IN_SUMS);
}

// The id of s->subject.record. The second half of the ring is left to stacks and stalls.
__noinline __u64 announce_subject(struct scratch* s) {
  s = as_map_memory(s);
  if (!s) return WICK_NO_SUBJECT;
  struct wick_subject_record* record = &s->subject.record;
  record->id = wick_mix(~0ULL, *(__u64*)&record->kind);
  struct loop loop = {s};
  bpf_loop(record->path_size / 8 + 1, hash_subject_word, &loop, 0);
  record->id |= 1ULL << 63;
  const __u64 mark = mark_of(s, WICK_RECORD_SUBJECT, record->id);
  __u64* sent = announcement_of(mark);
  if (!sent) return WICK_LOST_SUBJECT;
  if (*sent == mark) return record->id;
  if (!take_subject_quota(s) || ring_is_fuller_than(2)) return WICK_LOST_SUBJECT;
  record->type = WICK_RECORD_SUBJECT;
  record->epoch = epoch_of(s);
  const __u64 size =
      offsetof(struct wick_subject_record, path) + below(record->path_size, sizeof(record->path));
  if (bpf_ringbuf_output(&ring, record, size, wake_if_filling())) return WICK_LOST_SUBJECT;
  *sent = mark;
  return record->id;
}

// Sets s->key.subject for the blocked wait of `task`, whose count has been begun. It uses the scratch space
// of a walk.
static __always_inline void note_subject(struct scratch* s, struct task_struct* task) {
  s->key.subject = WICK_NO_SUBJECT;
  if (!control.names_subjects || !has_user_stack(task)) return;
  const struct thread* thread = thread_of(task);
  s->subject.is_stall = s->context == WICK_IN_SCAN || (thread && thread->blocked.length >= control.stall);
  *(__u64*)&s->subject.record.kind = 0;  // And the rest of that word.
  s->subject.top = (__u64)bpf_task_pt_regs(task);
  if (name_subject(s, BPF_CORE_READ_BITFIELD(task, in_iowait))) s->key.subject = announce_subject(s);
}
