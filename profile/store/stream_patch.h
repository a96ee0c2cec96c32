// Makes one valid profile of a PprofStream that lacks some of its members. Later members use strings,
// mappings, functions and locations that the lost ones defined, so those get stand-ins named "[damaged]".
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace wick {

struct PatchedStream {
  std::string bytes;
  // The profile's duration in the members before and after each gap.
  std::vector<std::pair<std::chrono::nanoseconds, std::chrono::nanoseconds>> durations_at_gaps;
};

// Each of `stretches` is members that followed one another, and the first begins the stream.
Result<PatchedStream> patch_stream(std::span<const std::string> stretches);

}  // namespace wick
