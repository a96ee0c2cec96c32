// The options of `wick record` that say what to measure, as they were typed, and the Config that they mean.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "daemon/config/config.h"

namespace wick {

struct MeasureArguments {
  std::vector<std::string> counters;  // Each holds names between commas.
  std::vector<std::string> events;    // Likewise.
  std::string cpus = "auto";
  std::string threshold = "1ms";
  std::string stall = "50ms";
  bool no_off_cpu = false;
};

// Sets the CPUs, the counters, the events and `off_cpu`.
Result<> parse_measures(const MeasureArguments& arguments, Config& config);

}  // namespace wick
