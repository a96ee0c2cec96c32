// Stalls and episodes as the Firefox Profiler's markers.
#pragma once

#include <span>

#include "analysis/reports/stalls.h"
#include "cli/export/firefox_tables.h"

namespace wick {

// Its times are milliseconds from the profile's start.
inline double firefox_time(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

// One thread's table of markers. Their names and stacks go into `frames`.
nlohmann::json stall_markers(std::span<const Stall* const> stalls, WallTime start, FrameTree& frames);
nlohmann::json episode_markers(std::span<const Episode> episodes, WallTime start, FrameTree& frames);

// Says which fields those markers have, and where to draw them.
nlohmann::json marker_schemas();

}  // namespace wick
