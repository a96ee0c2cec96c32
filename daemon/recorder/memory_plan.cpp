#include "daemon/recorder/memory_plan.h"

#include <algorithm>
#include <bit>

namespace wick {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

}  // namespace

MemoryPlan MemoryPlan::under_pressure() const {
  MemoryPlan less = *this;
  for (size_t* limit : {&less.stack_copies, &less.epoch_stacks, &less.backlog, &less.symbol_cache,
                        &less.window, &less.merge}) {
    *limit /= 2;
  }
  return less;
}

size_t smallest_memory_budget(uint32_t cpus) {
  constexpr uint32_t kFewCpus = 16;
  return kSmallestMemoryBudget + (std::max(cpus, kFewCpus) - kFewCpus) * kMiB * 3 / 10;
}

MemoryPlan plan_memory(size_t budget, uint32_t cpus) {
  budget = std::max(budget, smallest_memory_budget(cpus));
  MemoryPlan plan{.margin = std::max(budget / 16, 6 * kMiB)};

  // Counts that do not fit go through the ring, so that size decides cost and not correctness.
  const size_t affordable_counts = budget / 32 / MapSizes::kBytesPerCount;
  plan.maps.counts =
      std::clamp<size_t>(std::min<size_t>(size_t{cpus} * 1024, affordable_counts), 3072, 32768);
  plan.maps.ring = plan.maps.table_pool = 0;
  const size_t spare = budget - plan.margin - kProgramBytes - plan.maps.bytes(cpus);
  const size_t least_ring = cpus <= 2 ? 4 * kMiB : 8 * kMiB;
  const size_t wanted_ring = std::bit_ceil(std::clamp(cpus * kMiB / 4, least_ring, 32 * kMiB));
  plan.maps.ring = std::min(wanted_ring, std::bit_floor(spare / 18));
  const size_t wanted_pool = std::clamp(budget / 64, 24 * kMiB, 1024 * kMiB);
  plan.maps.table_pool = std::min(wanted_pool, spare / 6) / kMiB * kMiB;

  // About 1 MiB with the default budget.
  const size_t share = (spare - plan.maps.ring - plan.maps.table_pool) / 180;
  plan.stack_copies = 16 * share;
  plan.epoch_stacks = 8 * share;
  plan.backlog = 8 * share;
  plan.symbol_cache = 12 * share;
  plan.window = 17 * share;
  plan.journal = 8 * share;
  plan.merge = 32 * share;
  plan.worker_cache = 62 * share;
  plan.file_pages = std::max(8 * share, 2 * kMiB);
  return plan;
}

}  // namespace wick
