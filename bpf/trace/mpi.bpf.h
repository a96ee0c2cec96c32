// MPI calls, and the bytes that their arguments describe.
//
// In Open MPI a datatype is a pointer to a struct with its size. In MPICH it is a number, which holds the
// size of a basic type; that of a derived one is worked out when it is made.
#pragma once

#include "bpf/trace/calls.bpf.h"

#define OPEN_MPI_TYPE_SIZE 24     // In opal_datatype_t.
#define OPEN_MPI_STATUS_BYTES 16  // In MPI_Status.
#define MPICH_BASIC_TYPE 0x4c
#define MPICH_FIRST_PAIR_TYPE 0x8c000000

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 16384);
  __type(key, __u64);  // program << 32 | handle
  __type(value, __u64);
} traced_types SEC(".maps");

__noinline __u64 mpich_type_size(__u32 program, __u32 type) {
  if (type >> 24 == MPICH_BASIC_TYPE) return type >> 8 & 0xff;
  // A byte each for MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_INT, MPI_SHORT_INT and MPI_LONG_DOUBLE_INT.
  const __u32 pair = type - MPICH_FIRST_PAIR_TYPE;
  if (pair < 5) return 0x14060c0c08ULL >> (8 * pair) & 0xff;
  const __u64 key = (__u64)program << 32 | type;
  const __u64* size = bpf_map_lookup_elem(&traced_types, &key);
  if (!size) count_loss(WICK_LOST_MPI_SIZES, 1);
  return size ? *size : 0;
}

static __noinline __u64 mpi_bytes(const struct traced_thread* thread, __u8 count, __u8 type, __u8 peer) {
  const __s32 elements = argument(thread, count);
  const __s32 nobody = thread->mpi.cookie & WICK_PROBE_IN_MPICH ? -1 : -2;  // MPI_PROC_NULL
  if (elements <= 0 || (__s32)argument(thread, peer) == nobody) return 0;
  if (thread->mpi.cookie & WICK_PROBE_IN_MPICH)
    return elements * mpich_type_size(thread->program, argument(thread, type));
  __u64 size = 0;
  if (bpf_probe_read_user(&size, sizeof(size), (void*)(argument(thread, type) + OPEN_MPI_TYPE_SIZE)))
    count_loss(WICK_LOST_MPI_SIZES, 1);
  return elements * size;
}

struct type_loop {
  struct traced_thread* thread;
};

static long add_type_part(__u64 index, struct type_loop* loop) {
  struct traced_thread* thread = loop->thread;
  const struct wick_function* function = function_of(thread->mpi.cookie);
  __u32 length = 0;
  __u32 type = argument(thread, function->type);
  bpf_probe_read_user(&length, sizeof(length), (void*)(argument(thread, function->size) + 4 * index));
  if (function->role == WICK_MAKES_STRUCT_TYPE)
    bpf_probe_read_user(&type, sizeof(type), (void*)(argument(thread, function->type) + 4 * index));
  if (function->role == WICK_MAKES_ARRAY_TYPE && index > 0) {
    thread->mpi.size *= length;
  } else {
    thread->mpi.size += length * mpich_type_size(thread->program, type);
  }
  return LOOP_CONTINUE;
}

static __always_inline void size_new_type(struct traced_thread* thread,
                                          const struct wick_function* function) {
  const __u32 count = function->count ? argument(thread, function->count) : 1;
  if (function->role == WICK_MAKES_TYPE) {
    const __u64 length = function->size ? (__u32)argument(thread, function->size) : 1;
    thread->mpi.size = count * length * mpich_type_size(thread->program, argument(thread, function->type));
    return;
  }
  struct type_loop loop = {thread};
  if (bpf_loop(count, add_type_part, &loop, 0) < 0) count_loss(WICK_LOST_MPI_SIZES, 1);
}

static __noinline void enter_mpi_call(struct traced_thread* thread, __u64 sp, __u32 cookie) {
  const struct wick_function* function = function_of(cookie);
  struct call* call = &thread->mpi;
  if (!enter_call(call, sp, cookie)) return;
  read_stack_arguments(thread, sp);
  call->result = argument(thread, function->result);
  if (function->role != WICK_COMMUNICATES) {
    size_new_type(thread, function);
    return;
  }
  const __u64 in_place = cookie & WICK_PROBE_IN_MPICH ? ~0ULL : 1;
  const bool is_in_place = argument(thread, function->buffer) == in_place;
  if (!is_in_place) call->size = mpi_bytes(thread, function->count, function->type, function->peer);
  if (is_in_place || !function->buffer)
    call->other_size = mpi_bytes(thread, function->other_count, function->other_type, function->other_peer);
  call->began = bpf_ktime_get_ns();
}

// MPI_STATUS_IGNORE is 0 or 1, and cannot be read.
static __always_inline void read_received_bytes(struct call* call) {
  const bool is_mpich = call->cookie & WICK_PROBE_IN_MPICH;
  __u64 word = 0;
  if (call->result <= 1 ||
      bpf_probe_read_user(&word, sizeof(word),
                          (void*)(call->result + (is_mpich ? 0 : OPEN_MPI_STATUS_BYTES)))) {
    return;
  }
  // MPICH keeps whether it was cancelled in the lowest bit of the upper half.
  call->other_size = is_mpich ? (word >> 33 << 32 | (__u32)word) : word;
}

// Returns whether thread->due is to be counted.
static __noinline bool leave_mpi_call(struct traced_thread* thread, __u32 error) {
  struct call* call = &thread->mpi;
  if (function_of(call->cookie)->role != WICK_COMMUNICATES) {
    __u32 type = 0;
    bpf_probe_read_user(&type, sizeof(type), (void*)call->result);
    const __u64 key = (__u64)thread->program << 32 | type;
    if (!error) bpf_map_update_elem(&traced_types, &key, &call->size, BPF_ANY);
    return false;
  }
  set_due(thread, bpf_ktime_get_ns() - call->began, 1);
  read_received_bytes(call);
  if (!error) thread->due.counters[WICK_MPI_BYTES] = call->size + call->other_size;
  return true;
}

static __always_inline void describe_mpi_call(struct scratch* s, const struct traced_thread* thread) {
  s->key.kind = WICK_KIND_MPI;
  s->key.other.text[0] = (char)(thread->mpi.cookie % WICK_MAX_FUNCTIONS);
}
