// Finds the VMA of an address by reading the process's own maple tree.
//
// Asking the kernel each time means that no copy of the mappings can go stale, whatever a process forks,
// execs, loads or unloads. bpf_find_vma would serve only one address for each interrupt. The tree is read
// without its lock, so callers check that the VMA they get holds their address.
#pragma once

#include "bpf/state.bpf.h"

#define MAPLE_MAX_HEIGHT 8  // Enough for millions of mappings.
#define MAPLE_NODE_MASK 255
#define MAPLE_RANGE_PIVOTS 15
#define MAPLE_ARANGE_PIVOTS 9

// Narrows s->range to the slot of `node` that holds `address`, and puts the slot's content in s->range.vma.
// Slot i ends at pivot i. A pivot of 0 is unused, and the last slot in use ends where the node does.
__noinline int descend_maple_node(struct scratch* s, __u64 node, __u64 address, bool has_gaps) {
  if (!s) return 0;
  const __u64 count = has_gaps ? MAPLE_ARANGE_PIVOTS : MAPLE_RANGE_PIVOTS;
  const void* pivots =
      has_gaps ? ((struct maple_arange_64*)node)->pivot : ((struct maple_range_64*)node)->pivot;
  void** slots = has_gaps ? ((struct maple_arange_64*)node)->slot : ((struct maple_range_64*)node)->slot;
  if (bpf_probe_read_kernel(s->pivots, sizeof(s->pivots), pivots)) return 0;

  __u64 slot = 0;
  for (; slot < MAPLE_RANGE_PIVOTS && slot < count; slot++) {
    const __u64 pivot = s->pivots[slot];
    if (pivot >= address) s->range.last = pivot;
    if (pivot >= address || (pivot == 0 && slot > 0)) break;
    s->range.first = pivot + 1;
  }
  return bpf_probe_read_kernel(&s->range.vma, sizeof(s->range.vma), slots + slot) == 0;
}

// Sets s->range for `address` in s->mm. Returns 0 if the tree could not be read.
__noinline int find_vma_range(struct scratch* s, __u64 address) {
  if (!s) return 0;
  struct mm_struct* mm = (struct mm_struct*)s->mm;
  s->range.vma = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
  s->range.first = 0;
  s->range.last = ~0ULL;
  for (int level = 0; level < MAPLE_MAX_HEIGHT; level++) {
    const __u64 entry = s->range.vma;
    const __u64 type = entry >> 3 & 15;
    const bool has_gaps = type == bpf_core_enum_value(enum maple_type, maple_arange_64);
    if (!descend_maple_node(s, entry & ~(__u64)MAPLE_NODE_MASK, address, has_gaps)) return 0;
    if (type == bpf_core_enum_value(enum maple_type, maple_leaf_64)) return 1;
  }
  return 0;
}
