// Whether a running daemon is recording and keeping anything.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/result.h"
#include "daemon/diagnosis/finding.h"

namespace wick {

struct Vitals {
  bool is_paused = false;
  bool targets_have_exited = false;
  std::optional<std::chrono::nanoseconds> since_count;  // The last sample, wait or counter, if there was one.
  std::chrono::nanoseconds since_progress{};            // The last drain that reached the window.
  std::chrono::nanoseconds rotation{};
  std::optional<Error> cpu_fault;
  std::optional<double> excessive_hooks;  // In cores, if finding stalls alone takes more than budget.cpu.
  std::vector<HealthFinding> runtimes;    // From the table of sampled files.
  std::optional<Error> storage_fault;
  std::optional<Error> journal_fault;
  std::optional<Error> retention_fault;
  bool lacks_reserve = false;  // Of free space on the store's disk.
  bool kept_files_fill_store = false;
  uint64_t memory_budget = 0;
  std::optional<uint64_t> memory_limit;  // Of its cgroup.
};

// Only what is wrong.
std::vector<HealthFinding> examine(const Vitals& vitals);

// This process's memory.max, if it has one.
std::optional<uint64_t> read_memory_limit();

}  // namespace wick
