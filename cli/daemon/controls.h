// `wick pause`, `resume`, `boost` and `mark`.
#pragma once

#include <chrono>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "base/result.h"
#include "cli/common/options.h"
#include "daemon/trace/request.h"

namespace wick {

struct SteerOptions {
  ControlOptions control;
  std::optional<std::chrono::nanoseconds> duration;  // For a boost, 0 ends it.
  uint32_t frequency = 0;                            // 0 leaves it to the daemon.
  std::string text;
  TraceRequest trace;
  std::optional<double> trace_budget;
};

Result<> run_pause(const SteerOptions& options);
Result<> run_resume(const SteerOptions& options);
Result<> run_boost(const SteerOptions& options);
Result<> run_mark(const SteerOptions& options);

// Such as "paused until 2026-01-02T15:04:05Z", from the fields that those replies and `status` have. Empty if
// there is neither a pause nor a boost.
std::string describe_mode(const nlohmann::json& fields);

// The present or the last trace, from the same fields. Empty if there has been none.
std::string describe_trace(const nlohmann::json& fields);

}  // namespace wick
