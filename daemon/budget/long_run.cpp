#include "daemon/budget/long_run.h"

#include <algorithm>

namespace wick {

Pace long_run_pace(const Pace& full, std::chrono::nanoseconds elapsed) {
  Pace pace = full;
  for (; elapsed >= kFullPaceFor && pace.frequency > kFloorPace.frequency; elapsed /= 2) {
    pace.frequency = std::max(pace.frequency / 2, kFloorPace.frequency);
    pace.threshold = std::min(pace.threshold * 2, kFloorPace.threshold);
  }
  return pace;
}

}  // namespace wick
