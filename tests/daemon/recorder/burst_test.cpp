#include "daemon/recorder/burst.h"

#include <gtest/gtest.h>

namespace wick {
namespace {

using namespace std::chrono_literals;

Burst::Time at(std::chrono::milliseconds time) { return Burst::Time(time); }

Count count_of(wick_kind kind, __u64 amount, __u64 counter = 0) {
  return {{.second = 103, .kind = static_cast<__u16>(kind)}, {.amount = amount, .counters = {counter}}};
}

TEST(Burst, HoldsWaitsBackUntilItsEndAndThenSpreadsThemOverTheGap) {
  wick_control control{};
  const WallClock clock(control);
  control.wall_clock_offset = 0;
  Burst burst(clock, at(100'000ms), at(103'600ms));
  Drain early{at(103'700ms), {count_of(WICK_KIND_BLOCKED, 5), count_of(WICK_KIND_CPU, 7, 9)}};
  burst.end(at(104'000ms));  // Drains can be held up until after the end.
  burst.amend(early);
  ASSERT_EQ(early.counts.size(), 1U);
  EXPECT_EQ(early.counts[0].value.amount, 7U);
  EXPECT_EQ(early.counts[0].value.counters[0], 0U);

  Drain last{at(104'000ms), {count_of(WICK_KIND_RUNQUEUE, 3)}};
  burst.amend(last);
  ASSERT_EQ(last.counts.size(), 2U);
  EXPECT_EQ(last.counts[0].value.amount, 50U);
  EXPECT_EQ(last.counts[1].value.amount, 30U);
  EXPECT_EQ(last.counts[0].key.second, 100U);
  EXPECT_EQ(last.counts[0].key.until, 104U);
  EXPECT_EQ(last.lost, (Losses{{"counter_seconds", 4}}));

  Drain later{at(104'001ms)};
  burst.amend(later);
  EXPECT_TRUE(later.counts.empty() && later.lost.empty());
}

}  // namespace
}  // namespace wick
