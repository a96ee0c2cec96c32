// The hash behind every id that the kernel side makes. Plain C, compiled into BPF and user space alike.
#pragma once

#include <linux/types.h>

static inline __u64 wick_mix(__u64 hash, __u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}
