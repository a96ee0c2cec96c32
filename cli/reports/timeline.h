// `wick timeline`: the metric and the states of threads over time, with pauses, marks, gaps and rates.
#pragma once

#include <chrono>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

struct TimelineOptions {
  Input input;
  std::optional<std::chrono::seconds> step;
  std::string by;     // If not empty, a lane for each thread, process or label value.
  size_t lanes = 20;  // 0 is all of them.
  OutputStyle style;
};

Result<> run_timeline(const TimelineOptions& options);

struct TimelineTable;

// The fields of --json beside the header's.
void add_timeline(const TimelineTable& table, bool has_lanes, nlohmann::json& fields);

}  // namespace wick
