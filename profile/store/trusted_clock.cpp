#include "profile/store/trusted_clock.h"

namespace wick {

WallTime TrustedClock::now(WallTime wall, std::chrono::nanoseconds uptime) {
  const WallTime expected = trusted_.value_or(wall) + (uptime - uptime_.value_or(uptime));
  const std::chrono::nanoseconds leap = wall - expected;
  if (std::chrono::abs(leap - leap_) > kMaxLeap || leap_.count() == 0) leap_uptime_ = uptime;
  const bool is_in_doubt = leap > kMaxLeap && uptime - leap_uptime_ < kProbation;
  leap_ = is_in_doubt ? leap : std::chrono::nanoseconds();
  trusted_ = is_in_doubt ? expected : wall;
  uptime_ = uptime;
  return *trusted_;
}

}  // namespace wick
