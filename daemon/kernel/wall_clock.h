// The wall clock as samples are stamped with it: the monotonic clock plus an offset.
//
// The real offset changes only when the clock is stepped or the machine is suspended. The kernel side's
// follows between windows alone, so within a window time neither jumps nor runs backwards.
#pragma once

#include <chrono>

#include "bpf/shared.h"
#include "profile/times.h"

namespace wick {

struct ClockJump {
  std::chrono::nanoseconds suspended{};
  std::chrono::nanoseconds stepped{};  // Negative if it was set back.

  [[nodiscard]] std::chrono::nanoseconds total() const { return suspended + stepped; }
};

class WallClock {
 public:
  explicit WallClock(wick_control& control);

  [[nodiscard]] WallTime at(std::chrono::steady_clock::time_point time) const {
    return WallTime(time.time_since_epoch() + std::chrono::nanoseconds(control_.wall_clock_offset));
  }

  // By the real clock, which may have jumped since the last follow().
  static WallTime really_at(std::chrono::steady_clock::time_point time);

  // What has happened to the real clock since the last follow().
  [[nodiscard]] ClockJump pending() const;
  ClockJump follow();

 private:
  wick_control& control_;
  std::chrono::nanoseconds suspended_;
};

}  // namespace wick
