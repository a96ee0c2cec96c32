#include "daemon/kernel/wall_clock.h"

#include <gtest/gtest.h>

namespace wick {
namespace {

using namespace std::chrono_literals;

TEST(WallClock, KeepsItsOffsetUntilItIsToldToFollow) {
  wick_control control{};
  WallClock clock(control);
  EXPECT_EQ(clock.pending().total(), 0s);

  control.wall_clock_offset += 1h / 1ns;  // As if the real clock had been set back.
  const auto now = std::chrono::steady_clock::now();
  const WallTime before = clock.at(now);
  EXPECT_LT(std::chrono::abs(clock.pending().stepped + 1h), 1ms);
  EXPECT_EQ(clock.at(now), before);

  const ClockJump jump = clock.follow();
  EXPECT_EQ(jump.suspended, 0s);
  EXPECT_EQ(clock.at(now), before + jump.stepped);
  EXPECT_LT(std::chrono::abs(clock.at(now) - WallClock::really_at(now)), 1ms);
  EXPECT_EQ(clock.pending().total(), 0s);
}

}  // namespace
}  // namespace wick
