// What a Recorder has done and cost since it started.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/cpu_set.h"
#include "base/result.h"
#include "daemon/budget/controller.h"
#include "daemon/kernel/kernel_costs.h"

namespace wick {

struct Statistics {
  Pace pace;
  Budget budget;
  std::string limit;  // The budget that holds the pace down, if any.
  CpuSet sampled_cpus;
  CpuSet cpus_left_alone;
  uint64_t samples = 0;
  std::map<std::string, uint64_t> lost;    // By cause.
  std::map<std::string, uint64_t> broken;  // Samples whose stack did not reach its root, by reason.
  uint64_t stack_copies = 0;               // Walks that the daemon had to finish.
  size_t files = 0;
  uint64_t worker_restarts = 0;
  uint64_t memory_evictions = 0;
  size_t files_without_lines = 0;  // For lack of memory, like the next.
  size_t files_without_table = 0;
  std::chrono::nanoseconds daemon_time{};  // The workers' included.
  KernelCosts kernel_time;
  size_t daemon_bytes = 0;  // The workers' included.
  size_t bpf_bytes = 0;
  std::map<std::string, std::string> features;
  std::optional<Error> no_off_cpu;  // If it is wanted, and this kernel cannot give it.
};

}  // namespace wick
