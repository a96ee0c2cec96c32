// What spares the kernel side most of an engine's work: the stack in hand, and what earlier samples found.
#pragma once

#include "bpf/announcements.bpf.h"
#include "bpf/stack_memory.bpf.h"
#include "bpf/unwind/walker.h"

#define SITES 8192
#define HINTS 8192

// All CPUs share both. Another program may be writing a site, which its check word shows.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);  // For the alignment.
  __uint(max_entries, SITES);
  __type(key, __u32);
  __type(value, struct wick_site);
} sites SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, HINTS);
  __type(key, __u32);
  __type(value, __u64);
} hints SEC(".maps");

// As wick_read_memory(), but 1 for a failure, in a form that costs the verifier no branch.
static __always_inline __u64 wick_has_faulted(const void* memory, void* to, __u32 size, __u64 from) {
  (void)memory;
  return (__u64)bpf_probe_read_user(to, size, (void*)from) >> 63;
}

__noinline __u64 wick_stack_word(struct scratch* s, __u64 address) {
  if (!s) return 0;
  struct wick_stack_memory* stretch = &s->stretch;
  if (!holds_word(stretch, address)) {
    stretch->start = address & ~(sizeof(stretch->words) - 1);
    bpf_probe_read_user(stretch->words, sizeof(stretch->words), (void*)stretch->start);
  }
  return stretch->words[address / sizeof(__u64) % WICK_STRETCH_WORDS];
}

// `content` tells the descriptions apart that one id may have.
__noinline int wick_announce(struct scratch* s, enum wick_record_type type, __u64 id, __u64 content) {
  if (!s) return 0;
  const __u64 mark = mark_of(s, type, id);
  __u64* sent = announcement_of(mark);
  if (!sent) return 0;
  if (*sent == (mark ^ content)) return 1;
  if (ring_is_fuller_than(3)) return 0;
  struct wick_description* description = &s->step.description;
  description->type = type;
  description->epoch = epoch_of(s);
  description->id = id;
  description->size = wick_at_most(description->size, sizeof(description->words));
  description->tid = s->key.tid;
  // Its first word says whether the daemon is to read more, and the process may be about to exit.
  __u64 flags = wake_if_filling();
  if (type == WICK_RECORD_CODE && description->words[0]) {
    const __u64 more = mark_of(s, type, description->words[0]);
    __u64* asked = announcement_of(more);
    if (asked && *asked != more) flags = BPF_RB_FORCE_WAKEUP;
    if (asked) *asked = more;
  }
  const __u64 size = wick_at_most(description->size, sizeof(description->words));
  if (bpf_ringbuf_output(&ring, description, offsetof(struct wick_description, words) + size, flags))
    return 0;
  *sent = mark ^ content;
  return 1;
}

// A site lasts for one epoch, as the descriptions of its functions do.
static __always_inline __u64 check_of_site(const struct scratch* s, __u64 key) {
  __u64 check = wick_mix(s->engine.mark, key);
#pragma unroll
  for (int i = 0; i < WICK_SITE_FRAMES; i++) check = (check << 7 | check >> 57) + s->step.site.frames[i];
  return check;
}

static __always_inline struct wick_site* site_of(const struct scratch* s, __u64 key) {
  const __u32 slot = wick_mix(s->engine.process, key) % SITES;
  return bpf_map_lookup_elem(&sites, &slot);
}

static long append_site_frame(__u64 number, struct loop* loop) {
  struct scratch* s = loop->s;
  const __u64 frame = s->step.site.frames[below(number, WICK_SITE_FRAMES)];
  if (!frame || s->stack.depth >= WICK_MAX_FRAMES) return LOOP_BREAK;
  wick_append_frame(s, frame);
  return LOOP_CONTINUE;
}

// Appends the frames that were remembered for this key in this process. Returns whether there are any.
__noinline int wick_recall_site(struct scratch* s, __u64 key) {
  const struct wick_site* site = s ? site_of(s, key) : NULL;
  if (!site) return 0;
  s->step.site = *site;
  barrier();
  if (s->step.site.check != check_of_site(s, key)) return 0;
  struct loop loop = {s};
  bpf_loop(WICK_SITE_FRAMES, append_site_frame, &loop, 0);
  return 1;
}

__noinline int wick_remember_site(struct scratch* s, __u64 key) {
  struct wick_site* site = s ? site_of(s, key) : NULL;
  if (!site || s->step.site_frames > WICK_SITE_FRAMES || s->engine.peeks >= WICK_MOST_PEEKS) return 0;
  s->step.site.check = check_of_site(s, key);
  *site = s->step.site;
  return 0;
}

// A hint may be that of any other key, so check it before use.
__noinline __u64 wick_recall_hint(__u64 key) {
  const __u32 slot = key % HINTS;
  const __u64* hint = bpf_map_lookup_elem(&hints, &slot);
  return hint ? *hint : 0;
}

__noinline int wick_remember_hint(__u64 key, __u64 hint) {
  const __u32 slot = key % HINTS;
  __u64* kept = bpf_map_lookup_elem(&hints, &slot);
  if (kept) *kept = hint;
  return 0;
}
