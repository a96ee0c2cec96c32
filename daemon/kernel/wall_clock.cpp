#include "daemon/kernel/wall_clock.h"

#include <atomic>

#include "base/clock.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

// A smaller difference is the time that passes between two readings.
constexpr auto kPrecision = 1ms;

// Read again if the thread was preempted in between.
nanoseconds offset_of(clockid_t clock) {
  for (int tries = 1;; ++tries) {
    const nanoseconds before = read_clock(CLOCK_MONOTONIC);
    const nanoseconds time = read_clock(clock);
    if (read_clock(CLOCK_MONOTONIC) - before < kPrecision / 4.0 || tries == 20) return time - before;
  }
}

nanoseconds unless_tiny(nanoseconds change) { return std::chrono::abs(change) < kPrecision ? 0ns : change; }

}  // namespace

WallClock::WallClock(wick_control& control) : control_(control), suspended_(offset_of(CLOCK_BOOTTIME)) {
  control_.wall_clock_offset = offset_of(CLOCK_REALTIME).count();
}

WallTime WallClock::really_at(std::chrono::steady_clock::time_point time) {
  return WallTime(time.time_since_epoch() + offset_of(CLOCK_REALTIME));
}

ClockJump WallClock::pending() const {
  const nanoseconds suspended = unless_tiny(offset_of(CLOCK_BOOTTIME) - suspended_);
  return {suspended,
          unless_tiny(offset_of(CLOCK_REALTIME) - nanoseconds(control_.wall_clock_offset) - suspended)};
}

ClockJump WallClock::follow() {
  const ClockJump jump = pending();
  suspended_ += jump.suspended;
  std::atomic_ref(control_.wall_clock_offset).fetch_add(jump.total().count());
  return jump;
}

}  // namespace wick
