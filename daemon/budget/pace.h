// How closely Wick watches: what it can give up to stay within a budget.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace wick {

struct Pace {
  uint32_t frequency = 0;
  std::chrono::nanoseconds threshold{};  // Of off-CPU time.
  // How many stalls a process may keep in a second, and how many repeats of an idle thread's wait. 0: all.
  double stall_rate = 0;
  double idle_rate = 0;
  bool tracks_switches = true;  // Else only the two hooks that find waits run, and no counters.
  bool samples_faults = true;
  bool operator==(const Pace&) const = default;
};

// Adaptive sampling goes no lower, whatever it costs.
inline constexpr Pace kFloorPace{9, std::chrono::seconds(1), 1, 0.1, false};

inline constexpr std::chrono::seconds kFullPaceFor{60};

// For a recording whose length nobody knows in advance: `pace` at first. Then the rate halves, and the
// threshold doubles, each time that the length has doubled, so that each doubling adds the same number of
// samples.
constexpr Pace long_run_pace(Pace pace, std::chrono::nanoseconds elapsed) {
  for (; elapsed >= kFullPaceFor && pace.frequency > kFloorPace.frequency; elapsed /= 2) {
    pace.frequency = std::max(pace.frequency / 2, kFloorPace.frequency);
    pace.threshold = std::min(pace.threshold * 2, kFloorPace.threshold);
  }
  return pace;
}

}  // namespace wick
