// `wick keep`: protects a time range from merging and deletion, lists such ranges, or releases one.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "cli/common/options.h"
#include "profile/profile.h"

namespace wick {

// As typed.
struct KeepArguments {
  std::string since;
  std::string until;
  std::string note;
  std::optional<uint32_t> release;
  bool list = false;
};

// With neither a range nor an id, the ranges are listed.
struct KeepOptions {
  ControlOptions control;
  std::optional<WallTime> since;
  WallTime until;
  std::string note;
  std::optional<uint32_t> release;
};

Result<KeepOptions> parse_keep(const KeepArguments& arguments, const ControlOptions& control, WallTime now);
Result<> run_keep(const KeepOptions& options);

}  // namespace wick
