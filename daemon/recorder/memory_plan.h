// Divides budget.memory among the parts that take memory. docs/reference/budgets.md says what it covers.
//
// All parts at their limits fit into the budget together. Only a worker in the middle of a call may take
// more, out of what the others are not using.
#pragma once

#include <cstddef>
#include <cstdint>

#include "daemon/kernel/map_sizes.h"

namespace wick {

// In bytes.
struct MemoryPlan {
  MapSizes maps;
  size_t margin = 0;  // Left free, for what grows between two measurements.
  size_t stack_copies = 0;
  size_t epoch_stacks = 0;
  size_t backlog = 0;
  size_t symbol_cache = 0;
  size_t window = 0;   // Resampling or storing it takes as much again.
  size_t journal = 0;  // Its copy of the window's values and names.
  size_t merge = 0;
  size_t worker_cache = 0;
  size_t file_pages = 0;  // In each worker.

  // A count that waits for the window takes about 450 bytes with its stacks.
  [[nodiscard]] size_t backlog_counts() const { return backlog / 450; }

  // With half the limits for what the daemon holds.
  [[nodiscard]] MemoryPlan under_pressure() const;
};

// The three processes with nothing in them.
inline constexpr size_t kProgramBytes = size_t{22} << 20;

// For a host with few CPUs.
inline constexpr size_t kSmallestMemoryBudget = size_t{64} << 20;
size_t smallest_memory_budget(uint32_t cpus);

// A budget below the smallest gets the plan of the smallest.
MemoryPlan plan_memory(size_t budget, uint32_t cpus);

}  // namespace wick
