// Allocations. Blocks are sampled by their bytes, and each sampled one stays in a table until it is freed.
// Mappings are all kept, by the daemon, since any part of one can be unmapped.
#pragma once

#include "bpf/trace/calls.bpf.h"

#define MAP_FIXED 0x10
#define MAP_ANONYMOUS 0x20
#define MAP_STACK 0x20000
#define MAP_FAILED (~0ULL)

// The sampling interval starts so low that a short run is exact. It doubles with each BLOCKS_A_STEP samples
// up to 4 KiB, and again with each BLOCKS_A_STEP in the table, which therefore never fills.
#define FIRST_INTERVAL 32
#define STEPS_BY_SAMPLES 7
#define STEPS_BY_TABLE 16
#define BLOCKS_A_STEP 16384

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, STEPS_BY_TABLE* BLOCKS_A_STEP);
  __type(key, struct wick_block_key);
  __type(value, struct wick_block);
} traced_blocks SEC(".maps");

static __always_inline __u32 sampling_interval(void) {
  return FIRST_INTERVAL << (below(trace.blocks_taken / BLOCKS_A_STEP, STEPS_BY_SAMPLES + 1) +
                            below(trace.blocks_alive / BLOCKS_A_STEP, STEPS_BY_TABLE));
}

static __always_inline void put_block(struct traced_thread* thread, __u64 address) {
  const struct wick_block_key key = {address, thread->program};
  if (bpf_map_update_elem(&traced_blocks, &key, &thread->moved, BPF_NOEXIST) == 0) {
    __sync_fetch_and_add(&trace.blocks_alive, 1);
  } else if (bpf_map_update_elem(&traced_blocks, &key, &thread->moved, BPF_EXIST)) {
    count_loss(WICK_LOST_TRACED_CALLS, 1);
  }
}

// At the entry of the call that frees it, since another thread may get the address before that returns.
static __always_inline void take_block(struct traced_thread* thread, __u64 address, struct wick_block* to) {
  const struct wick_block_key key = {address, thread->program};
  const struct wick_block* block = address ? bpf_map_lookup_elem(&traced_blocks, &key) : NULL;
  if (!block) return;
  if (to) *to = *block;
  if (bpf_map_delete_elem(&traced_blocks, &key) == 0) __sync_fetch_and_add(&trace.blocks_alive, -1);
}

static __always_inline void tell_of_mapping(struct traced_thread* thread, enum wick_happening what) {
  thread->record.what = what;
  thread->record.program = thread->program;
  tell_daemon(&thread->record, wake_if_filling());
}

static __always_inline void tell_of_unmapping(struct traced_thread* thread) {
  thread->record.old_address = argument(thread, 1);
  thread->record.old_size = argument(thread, 2);
  tell_of_mapping(thread, WICK_UNMAPPED);
}

// Reservations without access and threads' stacks are not the heap.
static __always_inline bool maps_heap(const struct traced_thread* thread) {
  const __u32 protection = argument(thread, 3);
  return protection != 0 && (argument(thread, 4) & (MAP_ANONYMOUS | MAP_STACK)) == MAP_ANONYMOUS;
}

static __noinline void enter_heap_call(struct traced_thread* thread, __u64 sp, __u32 cookie) {
  const struct wick_function* function = function_of(cookie);
  struct call* call = &thread->heap;
  if (function->role == WICK_FREES) {
    if (sp == call->sp) call->sp = 0;  // As from a realloc to no bytes.
    if (sp > call->sp) drop_call(call);
    take_block(thread, argument(thread, 1), NULL);
    return;
  }
  if (function->role == WICK_UNMAPS || (function->role == WICK_MAPS && !maps_heap(thread))) {
    if (function->role == WICK_UNMAPS || (argument(thread, 4) & MAP_FIXED)) tell_of_unmapping(thread);
    return;
  }
  if (!enter_call(call, sp, cookie)) return;
  call->size = argument(thread, function->size) * (function->count ? argument(thread, function->count) : 1);
  call->other_size = argument(thread, 2);
  call->old = argument(thread, function->old);
  call->result = argument(thread, function->result);
  thread->moved.objects = 0;
  if (function->role == WICK_ALLOCATES) take_block(thread, call->old, &thread->moved);
}

// Small blocks are picked as short waits are, so a thread's bytes are right to within one interval.
static __always_inline bool sample_block(struct traced_thread* thread, __u64 size) {
  const __u32 interval = sampling_interval();
  set_due(thread, size, 1);
  if (size >= interval) return true;
  const __u32 length = size ? size : 1;
  const __u64 weight = pick(&thread->picker, length, interval);
  if (weight == 0) return false;
  set_due(thread, size ? weight : 0, (weight + bpf_get_prandom_u32() % length) / length);
  return true;
}

// Returns whether thread->due is to be counted, and then keep_allocation() follows.
static __noinline bool leave_heap_call(struct traced_thread* thread, __u64 value) {
  struct call* call = &thread->heap;
  const enum wick_role role = function_of(call->cookie)->role;
  thread->record.address = value;
  thread->record.size = call->size;
  if (role != WICK_ALLOCATES) {
    thread->record.old_address = call->old;
    thread->record.old_size = call->other_size;
    if (value != MAP_FAILED && role == WICK_REMAPS) tell_of_mapping(thread, WICK_REMAPPED);
    set_due(thread, call->size, 1);
    return value != MAP_FAILED && role == WICK_MAPS;
  }
  if (call->result) {
    thread->record.address = 0;
    if ((__u32)value == 0) bpf_probe_read_user(&thread->record.address, sizeof(__u64), (void*)call->result);
  }
  if (thread->record.address) return sample_block(thread, call->size);
  // A realloc that fails leaves the block, and one to no bytes frees it.
  if (thread->moved.objects && call->size) put_block(thread, call->old);
  return false;
}

static __noinline void keep_allocation(struct traced_thread* thread, __u64 stack, __u32 tid) {
  if (function_of(thread->heap.cookie)->role == WICK_MAPS) {
    thread->record.stack = stack;
    thread->record.tid = tid;
    tell_of_mapping(thread, WICK_MAPPED);
    return;
  }
  thread->moved = (struct wick_block){stack, thread->due.amount, thread->due.counters[WICK_HOW_MANY], tid};
  __sync_fetch_and_add(&trace.blocks_taken, 1);
  put_block(thread, thread->record.address);
}
