// The two judgements that need no process: whether a worker is stuck, and what is tried with a file.
#include <gtest/gtest.h>

#include <functional>

#include "symbolizer/worker/progress.h"
#include "symbolizer/worker/suspects.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

// In whole seconds, with the default limits.
int64_t seconds_until_stuck(const std::function<void(WorkerActivity&)>& each_interval) {
  Progress progress(2s, 20s);
  WorkerActivity activity;
  std::chrono::milliseconds elapsed{};
  do {
    each_interval(activity);
    elapsed += Progress::kInterval;
  } while (progress.check(activity) && elapsed < 1h);
  return elapsed / 1s;
}

TEST(Progress, AStoppedOrSpinningWorkerIsStuckSoon) {
  EXPECT_EQ(seconds_until_stuck([](WorkerActivity& worker) { worker.state = 'T'; }), 2);
  EXPECT_EQ(seconds_until_stuck([](WorkerActivity& worker) { worker.cpu += Progress::kInterval; }), 2);
}

TEST(Progress, AWorkerThatIsBusyStarvedOrWaitsForADiskGetsTime) {
  const auto busy = [](WorkerActivity& worker) { worker = {'R', worker.page_faults + 1, worker.cpu + 50ms}; };
  const auto on_a_slow_disk = [](WorkerActivity& worker) {
    worker = {'D', worker.page_faults + 1, worker.cpu + 1us};
  };
  EXPECT_EQ(seconds_until_stuck(busy), 20);
  EXPECT_EQ(seconds_until_stuck([](WorkerActivity& worker) { worker.state = 'D'; }), 20);
  EXPECT_EQ(seconds_until_stuck(on_a_slow_disk), 120);
  EXPECT_EQ(seconds_until_stuck([](WorkerActivity& worker) { worker.state = 'R'; }), 120);
}

constexpr Suspects::Time kStart{1h};

TEST(Suspects, StrikesLapseAndLastLongerEachTime) {
  Suspects suspects;
  suspects.strike(1, {"crashed"}, kStart, 100);
  EXPECT_EQ(suspects.look_up(1, kStart + 14s, 1000).strikes, 1);
  EXPECT_EQ(suspects.look_up(2, kStart, 100).strikes, 0);
  EXPECT_EQ(suspects.look_up(1, kStart + 15s, 100).strikes, 0);
  EXPECT_EQ(suspects.size(), 0);
  suspects.strike(1, {"crashed"}, kStart + 15s, 100);
  EXPECT_EQ(suspects.look_up(1, kStart + 60s, 100).strikes, 1);
  EXPECT_EQ(suspects.look_up(1, kStart + 75s, 100).strikes, 0);
}

TEST(Suspects, AFileThatOutgrowsTheCacheTwiceIsReducedUntilThereIsMoreRoom) {
  Suspects suspects;
  suspects.outgrew(1, kStart - 2min, 100);
  suspects.outgrew(1, kStart, 100);
  EXPECT_EQ(suspects.size(), 0);
  suspects.outgrew(1, kStart + 1s, 100);
  EXPECT_EQ(suspects.look_up(1, kStart + 2s, 110).strikes, 1);
  EXPECT_EQ(suspects.look_up(1, kStart + 2s, 200).strikes, 0);
}

}  // namespace
}  // namespace wick::test
