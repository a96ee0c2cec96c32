#include "analysis/query/query.h"

#include <algorithm>

namespace wick {
namespace {

WallTime to_wall_time(std::chrono::sys_seconds time) {
  return std::clamp(time, std::chrono::sys_seconds(),
                    std::chrono::floor<std::chrono::seconds>(WallTime::max()));
}

}  // namespace

WallTime TimeRange::first() const { return since ? to_wall_time(*since) : WallTime(); }
WallTime TimeRange::last() const { return until ? to_wall_time(*until) : WallTime::max(); }

bool TimeRange::overlaps(WallTime start, std::chrono::nanoseconds duration) const {
  return start < last() && (start >= first() || start + duration > first());
}

}  // namespace wick
