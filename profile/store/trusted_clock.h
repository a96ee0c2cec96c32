// The time by which files age. It follows the wall clock, but believes a leap forward only once that has
// lasted, because deleting cannot be undone when the clock comes back.
#pragma once

#include <chrono>
#include <optional>

#include "profile/profile.h"

namespace wick {

class TrustedClock {
 public:
  static constexpr std::chrono::hours kMaxLeap{1};
  static constexpr std::chrono::hours kProbation{1};

  // `last` is what an earlier run last trusted.
  explicit TrustedClock(std::optional<WallTime> last) : trusted_(last) {}

  // `uptime` is of a clock that is never set.
  WallTime now(WallTime wall, std::chrono::nanoseconds uptime);

 private:
  std::optional<WallTime> trusted_;
  std::optional<std::chrono::nanoseconds> uptime_;  // At `trusted_`.
  std::chrono::nanoseconds leap_{};                 // In doubt, or 0.
  std::chrono::nanoseconds leap_uptime_{};
};

}  // namespace wick
