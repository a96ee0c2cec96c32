// Which of a profile's times can be compared with those of files.
#pragma once

#include "profile/times.h"

namespace wick {

// The end of time for one that is missing, or that counts from the boot, as those of perf and V8 do.
constexpr WallTime date_or_never(WallTime time) {
  return time < std::chrono::sys_days(std::chrono::year(1990) / 1 / 1) ? WallTime::max() : time;
}

}  // namespace wick
