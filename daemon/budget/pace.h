// How closely Wick watches: the three things that it can give up to stay within a budget.
#pragma once

#include <chrono>
#include <cstdint>

namespace wick {

struct Pace {
  uint32_t frequency = 0;
  std::chrono::nanoseconds threshold{};  // Of off-CPU time.
  double duty = 1;                       // The share of the time for which the scheduler's hooks run.
  bool operator==(const Pace&) const = default;
};

// Adaptive sampling goes no lower, whatever it costs.
inline constexpr Pace kFloorPace{9, std::chrono::seconds(1), 0.01};

}  // namespace wick
