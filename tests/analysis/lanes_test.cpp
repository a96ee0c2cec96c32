#include "analysis/reports/lanes.h"

#include <gtest/gtest.h>

#include "tests/analysis/made_up_times.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

Sketch window(int64_t start, int64_t seconds) {
  return Sketch({"cpu", "runqueue", "blocked", "overrun"}, start, seconds);
}

std::vector<int64_t> tids_of(const LanesTable& table) {
  std::vector<int64_t> tids(table.lanes.size());
  std::ranges::transform(table.lanes, tids.begin(), &ThreadLane::tid);
  return tids;
}

TEST(Lanes, TellsStatesAndHowWellTheirTimesAreKnown) {
  Sketch sketch = window(1000, 2);
  const std::string thread = "pid=7 tid=8 comm=api thread=loop ";
  sketch.add("work", {10, 0, 0, 0}, thread + "ms=1000020-1000030");
  sketch.add("read", {0, 0, 55, 0}, thread + "stall=blocked wait=disk ms=1000030-1000085");
  sketch.add("pthread_cond_wait", {0, 0, 500, 0}, thread + "wait=lock parked=yes time=1001");
  sketch.add("work", {0, 200, 0, 0}, thread + "time=1001");
  Lanes lanes;
  ASSERT_TRUE(lanes.add(sketch.profile()));
  const LanesTable table = lanes.table();
  EXPECT_EQ(table.first, at(1000));
  EXPECT_EQ(table.step, 10ms);
  ASSERT_EQ(table.lanes.size(), 1);
  const ThreadLane& lane = table.lanes[0];
  EXPECT_EQ(lane.comm + " " + lane.thread, "api loop");
  EXPECT_EQ(lane.sums, (StateTimes{10, 200, 55, 500}));
  ASSERT_EQ(lane.steps.size(), 200);
  EXPECT_EQ(lane.steps[2].fine, (StateTimes{10, 0, 0, 0}));
  EXPECT_EQ(lane.steps[3].fine, (StateTimes{0, 0, 10, 0}));
  EXPECT_EQ(lane.steps[8].fine, (StateTimes{0, 0, 5, 0}));
  EXPECT_EQ(lane.steps[8].spread, StateTimes());
  EXPECT_EQ(lane.steps[150].fine, StateTimes());
  EXPECT_EQ(lane.steps[150].spread, (StateTimes{0, 2, 0, 5}));
}

TEST(Lanes, WidensItsStepAndLosesNothing) {
  Lanes lanes({}, 100);
  ASSERT_TRUE(lanes.add(window(1000, 1).add("a", {30, 0, 0, 0}, "tid=1 ms=1000490-1000520").profile()));
  ASSERT_TRUE(lanes.add(window(1040, 1).add("a", {4, 0, 0, 0}, "tid=1 time=1040").profile()));
  const LanesTable table = lanes.table();
  EXPECT_EQ(table.step, 500ms);
  const std::vector<LaneStep>& steps = table.lanes.at(0).steps;
  ASSERT_EQ(steps.size(), 82);
  EXPECT_EQ(steps[0].fine[kLaneRunning], 10);
  EXPECT_EQ(steps[1].fine[kLaneRunning], 20);
  EXPECT_EQ(steps[81].spread[kLaneRunning], 2);
}

TEST(Lanes, ShowsStallsThenTheirWakersThenTheBusyByProcess) {
  Sketch sketch = window(1000, 10);
  sketch.add("pthread_cond_wait", {0, 0, 9000, 0},
             "pid=1 tid=11 wait=lock parked=yes stall=blocked ms=1000000-1009000");
  sketch.add("spin", {5000, 0, 0, 0}, "pid=2 tid=21 time=1001")
      .add("a", {9, 0, 0, 0}, "pid=3 tid=32 time=1001");
  sketch.add("read", {0, 0, 200, 0},
             "pid=3 tid=31 wait=disk stall=blocked waker_pid=4 waker_tid=41 ms=1001000-1001200");
  sketch.add("write", {1, 0, 0, 0}, "pid=4 tid=41 time=1001");
  sketch.add("parse", {0, 0, 0, 100}, "pid=5 tid=51 stall=running parked=no ms=1001000-1001100");
  sketch.add("compile", {0, 0, 0, 900}, "pid=2 tid=21 stall=running parked=yes ms=1001000-1001900");
  sketch.add("read", {0, 0, 60, 0},
             "pid=5 tid=51 wait=disk stall=blocked waker_pid=9 waker_tid=99 ms=1002000-1002060");
  Lanes lanes;
  ASSERT_TRUE(lanes.add(sketch.profile()));
  EXPECT_EQ(tids_of(lanes.table()), (std::vector<int64_t>{31, 32, 41, 51, 21, 11}));
  EXPECT_EQ(tids_of(lanes.table(3)), (std::vector<int64_t>{31, 41, 51}));
  EXPECT_EQ(lanes.table(3).all_lanes, 6);
}

TEST(Lanes, SaysSinceWhenALaneThatWasCrowdedOutIsWhole) {
  Sketch first = window(1000, 1);
  for (int tid = 1; tid <= 5; ++tid)
    first.add("a", {10 - tid, 0, 0, 0}, fmt::format("tid={} time=1000", tid));
  Lanes lanes({}, 600, 2);
  ASSERT_TRUE(lanes.add(first.profile()));
  ASSERT_TRUE(lanes.add(
      window(1001, 1).add("a", {0, 60, 0, 0}, "tid=5 stall=runqueue ms=1001000-1001060").profile()));
  const LanesTable table = lanes.table();
  ASSERT_EQ(tids_of(table), (std::vector<int64_t>{5, 1}));
  EXPECT_EQ(table.lanes[0].whole_since, at(1001));
  EXPECT_EQ(table.lanes[1].whole_since, std::nullopt);
  EXPECT_EQ(table.all_lanes, 5);
}

TEST(Lanes, DrawsAStallThatBeganBeforeItsWindowWhereItWas) {
  Sketch late = window(1001, 1);
  late.add("a", {0, 60, 0, 0}, "tid=1 stall=runqueue ms=1000955-1001015");
  const auto runnable = [&](const TimeRange& range) {
    Lanes lanes(range);
    for (const Profile& one : select({window(1000, 1).profile(), late.profile()}, {.range = range}))
      EXPECT_TRUE(lanes.add(one));
    const LanesTable table = lanes.table();
    std::vector<int64_t> times;
    for (const LaneStep& step : table.lanes.at(0).steps) times.push_back(step.fine[kLaneRunnable]);
    return times;
  };
  EXPECT_EQ(runnable({at_ms(1'000'940), at_ms(1'001'030)}),
            (std::vector<int64_t>{0, 5, 10, 10, 10, 10, 10, 5, 0}));
  EXPECT_EQ(runnable({at_ms(1'000'940), at_ms(1'000'980)}), (std::vector<int64_t>{0, 5, 10, 10}));
}

TEST(Lanes, TakesNoOtherValueOfTheLabelForAStall) {
  Lanes lanes;
  ASSERT_TRUE(
      lanes.add(window(1000, 1).add("a", {9, 0, 0, 0}, "tid=1 stall=x ms=1000020-1000030").profile()));
  EXPECT_EQ(lanes.table().lanes.at(0).stalled, 0);
}

}  // namespace
}  // namespace wick::test
