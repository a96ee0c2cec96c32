#include "analysis/reports/timeline.h"

#include <gmock/gmock.h>

#include "tests/analysis/made_up_times.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using testing::ElementsAre;
using testing::HasSubstr;

Result<TimelineTable> steps_of(const std::vector<Profile>& profiles, const Query& query,
                               std::optional<nanoseconds> step) {
  Timeline timeline(query, step, "");
  for (const Profile& profile : select(profiles, query)) WICK_CHECK(timeline.add(profile));
  return timeline.table(0);
}

// One thread that fell asleep 30 ms before the first window, and again 20 ms before the second.
std::vector<Profile> sleeper() {
  Sketch first = window_between(1'000'437, 1'003'215);
  first.add("sleep", {0, 0, 2788 * kMs}, "stall=blocked ms=1000407-1003195");
  Sketch second = window_between(1'003'215, 1'006'003);
  second.add("sleep", {0, 0, 2808 * kMs}, "stall=blocked ms=1003195-1006003");
  return {first.profile(), second.profile()};
}

TEST(Timeline, ASleepingThreadIsOneBlockedThreadInEveryStep) {
  const std::vector<Profile> reversed = {sleeper()[1], sleeper()[0]};
  for (const TimeRange& range : {TimeRange{}, {at(1001), at(1004)}, {at_ms(1'002'345), at_ms(1'003'207)}}) {
    for (const nanoseconds step : {10ms, 20ms, 70ms, 1000ms, 1500ms, 60'000ms}) {
      for (const std::vector<Profile>& windows : {sleeper(), reversed}) {
        const TimelineTable table = steps_of(windows, {.range = range, .metric = "blocked"}, step).value();
        int64_t sum = table.unrecorded;
        for (const TimelineStep& one : table.steps) {
          ASSERT_GT(one.recorded, 0s);
          ASSERT_EQ(one.occupancy.blocked, one.recorded.count()) << step.count();
          ASSERT_FALSE(one.is_spread);
          sum += one.occupancy.value;
        }
        EXPECT_EQ(sum, table.summary.total);
        EXPECT_EQ(table.unrecorded, range.is_bounded() ? 0 : 30 * kMs);
      }
    }
  }
}

Profile busy(int64_t length_ms, uint32_t frequency) {
  Sketch sketch = window_between(1'000'000, 1'000'000 + length_ms, frequency);
  const int64_t period = 1000 * kMs / frequency;
  for (int64_t time = 0; time < length_ms * kMs; time += period) {
    const int64_t slot = 1'000'000 + time / (10 * kMs) * 10;
    sketch.add("run", {1, period, 0}, fmt::format("ms={}-{}", slot, slot + 10));
  }
  return sketch.profile();
}

TEST(Timeline, ABusyThreadIsAboutOneRunningThread) {
  const TimelineTable table = steps_of({busy(3000, 99)}, {}, 100ms).value();
  ASSERT_EQ(table.steps.size(), 30);
  for (const TimelineStep& step : table.steps) EXPECT_NEAR(step.occupancy.running, 100 * kMs, 10 * kMs);
}

TEST(Timeline, AnAutomaticStepIsUnderASecondOnlyWhereTimesAreThatFine) {
  EXPECT_EQ(steps_of({busy(1000, 99)}, {}, {})->step, 20ms);
  EXPECT_EQ(steps_of({busy(5000, 99)}, {}, {})->step, 100ms);
  EXPECT_EQ(steps_of({busy(30'000, 99)}, {}, {})->step, 1s);
  EXPECT_EQ(steps_of({busy(1000, 19)}, {}, {})->step, 100ms);
  Sketch old = window_between(1'001'000, 1'002'000);
  old.add("run", {5, 50 * kMs, 0}, "time=1001").add("wait", {0, 0, 50 * kMs}, "time=1001");
  EXPECT_EQ(steps_of({busy(1000, 99), old.profile()}, {}, {})->step, 1s);
  EXPECT_EQ(steps_of({busy(1000, 99)}, {.metric = "blocked"}, {})->step, 1s);
}

TEST(Timeline, WhatIsKnownOnlyToTheSecondIsSpreadAndSaidToBe) {
  Sketch sketch = window_between(1'000'500, 1'002'000);
  sketch.add("wait", {0, 0, 500}, "time=1000").add("sleep", {0, 0, 7}, "stall=blocked ms=1001800-1001900");
  const TimelineTable table = steps_of({sketch.profile()}, {.metric = "blocked"}, 250ms).value();
  std::vector<std::pair<int64_t, bool>> steps;
  steps.reserve(table.steps.size());
  for (const TimelineStep& step : table.steps) steps.emplace_back(step.occupancy.value, step.is_spread);
  using Step = std::pair<int64_t, bool>;
  EXPECT_THAT(steps, ElementsAre(Step{250, true}, Step{250, true}, Step{0, false}, Step{0, false},
                                 Step{0, false}, Step{7, false}));
  EXPECT_EQ(table.spread, (Occupancy{.value = 500, .blocked = 500}));
  EXPECT_EQ(steps_of({sketch.profile()}, {.metric = "blocked"}, 1s)->spread, Occupancy());
}

TEST(Timeline, StepsAddUpToTheTotalAndEachIsThatOfItsOwnRange) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    std::mt19937_64 random(seed);
    const std::vector<Profile> windows = random_windows(random);
    const WallTime since = at(1001) + nanoseconds(random() % (4000 * kMs));
    const Query query{.range = {since, since + nanoseconds(1 + random() % (9000 * kMs))}, .metric = "wall"};
    const nanoseconds step = (1 + static_cast<int64_t>(random() % 150)) * 10ms;
    const TimelineTable table = steps_of(windows, query, step).value();
    int64_t sum = table.unrecorded;
    for (const TimelineStep& one : table.steps) {
      sum += one.occupancy.value;
      const TimeSpan own = query.range.part_of({one.start, one.start + step});
      const std::vector<int64_t> sums = column_sums(select(windows, {.range = {own.first, own.last}}));
      // Each row is rounded to a nanosecond.
      ASSERT_NEAR(one.occupancy.value, sums[1] + sums[2], 200) << seed;
    }
    EXPECT_EQ(sum, table.summary.total) << seed;
  }
}

TEST(Timeline, AStepHasLimits) {
  EXPECT_EQ(parse_step("1.5s").value(), 1500ms);
  EXPECT_EQ(parse_step("").value(), std::nullopt);
  EXPECT_THAT(parse_step("9ms").error().message, HasSubstr("10ms"));
  EXPECT_THAT(parse_step("10.5ms").error().message, HasSubstr("whole number of milliseconds"));
  EXPECT_THAT(steps_of({window_between(1'000'000, 2'000'010).profile()}, {}, 10ms).error().message,
              HasSubstr("more than 100000 rows"));
  EXPECT_EQ(steps_of(sleeper(), {}, parse_step("106000d").value())->steps.size(), 1);
}

}  // namespace
}  // namespace wick::test
