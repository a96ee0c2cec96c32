// What the BPF side of an interpreter NAME defines, and what it may use. runtimes/runtime.h has the other
// side.
//
//   bool NAME_detect(struct scratch* s)
//     Whether the file in s->mapping is one of its own, going by FIND_EXPORT. If its frames can be walked, it
//     sets s->runtime.facts.own and s->runtime.base. This serves until the worker has read the file.
//   void NAME_walk(struct scratch* s)
//     Fills s->taken.stack with the running thread's frames, from those two. Its state is in OWN_SPACE.
//
// Both are inlined. NAME_walk may nest three calls, of which a loop's callback is one.
#pragma once

#include "bpf/announcements.bpf.h"
#include "bpf/runtimes/exports.bpf.h"
#include "bpf/tasks.bpf.h"

// All runtimes share it, and it lasts for one NAME_walk.
#define OWN_SPACE(type, s)                                                        \
  ({                                                                              \
    _Static_assert(sizeof(type) <= sizeof((s)->runtime_space), "too much state"); \
    (type*)(s)->runtime_space;                                                    \
  })

// Returns whether the ring took it.
__noinline int send_code(struct scratch* s, __u64 code, __u64 size) {
  if (!s || size == 0) return 0;
  s->code.type = WICK_RECORD_CODE;
  s->code.epoch = epoch_of(s);
  s->code.id = code;
  size = wick_at_most(size, sizeof(s->code.description));
  s->code.size = size;
  s->code.tid = s->key.tid;
  size += offsetof(struct wick_code_record, description);
  return bpf_ringbuf_output(&ring, &s->code, size, wake_if_filling()) == 0;
}

// Appends a frame of the code with this hash. If that is new in this epoch, `describe` fills
// s->code.description and returns its size, or else 0.
static __always_inline void append_runtime_frame(struct scratch* s, __u64 hash, __u64 position,
                                                 int (*describe)(struct scratch*)) {
  const __u64 code = wick_code_frame(s->taken.stack.kind, hash);
  const __u64 mark = mark_of(s, WICK_RECORD_CODE, code);
  __u64* sent = announcement_of(mark);
  bool is_described = sent && *sent == mark;
  if (sent && !is_described && !ring_is_fuller_than(3) && send_code(s, code, describe(s))) {
    *sent = mark;
    is_described = true;
  }
  wick_append_runtime_frame(&s->taken.stack, code, position, is_described);
}
