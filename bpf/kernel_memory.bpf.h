// Reads a field through a kernel pointer whose type the verifier does not know, on paths that every sample
// takes.
//
// From Linux 6.2 the pointer can be cast, and the read is one instruction. BPF_CORE_READ calls three
// functions. Either way an address that cannot be read gives 0.
#pragma once

#include "bpf/kernel_types.h"

extern void* bpf_rdonly_cast(const void* object, __u32 type) __ksym __weak;

const volatile __u32 can_cast_pointers;

#define CAST(address, type) ((type*)bpf_rdonly_cast(address, bpf_core_type_id_kernel(type)))

// Through types that begin with a number of that size, because the verifier allows no arithmetic on a
// pointer.
static __always_inline __u64 load_from_kernel(const void* address, const __u32 size) {
  if (can_cast_pointers)
    return size == 4 ? (__u32)CAST(address, struct timezone)->tz_minuteswest
                     : CAST(address, struct timespec64)->tv_sec;
  __u64 value = 0;
  bpf_probe_read_kernel(&value, size, address);
  return value;
}

// For a field of 4 or 8 bytes.
#define FIELD(pointer, field) \
  ((typeof((pointer)->field))load_from_kernel(&(pointer)->field, sizeof(typeof((pointer)->field))))
