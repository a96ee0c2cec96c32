// The controller against a model of a host, whose costs are known.
#include "daemon/budget/controller.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "daemon/budget/disk_allowance.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

struct Load {
  double busy_cpus = 0;
  double switches = 0;       // A second.
  double short_waiters = 0;  // Threads that are in short waits all the time.
  double sleepers = 0;
  double bytes_per_row = 25;
  std::vector<double> stalls;  // A second, for each process.
  std::vector<double> idle_waits;
};

struct Use {
  double cpu = 0;  // Shares of the budgets.
  double disk = 0;
  double samples = 0;
};

Budget default_budget(size_t cpus) {
  return {{99, 10ms}, 0.01 * cpus, disk_per_day({}, cpus) / 86'400.0, 60s};
}

class Host {
 public:
  explicit Host(const Budget& budget) : budget_(budget), controller_(budget) {}

  Use run(const Load& load, int seconds) {
    Use use;
    for (int i = 0; i < seconds; ++i) {
      const Pace before = pace();
      Costs costs = costs_of(load);
      const double rows = costs.sample_rows + costs.wait_rows + costs.fixed_rows +
                          3 * (costs.real_stalls.kept + costs.idle_stalls.kept);
      window_rows_ += rows;
      const bool rotates = ++second_ % static_cast<int>(budget_.window.count()) == 0;
      if (rotates) costs.daemon += window_rows_ * 2us;
      use.cpu += (costs.samples + costs.waits + costs.stalls + costs.switches + costs.daemon).count() /
                 budget_.cores / seconds;
      use.samples += costs.samples.count() / budget_.cores / seconds;
      use.disk += rows * load.bytes_per_row / budget_.bytes_per_second / seconds;
      controller_.step(costs);
      if (rotates) controller_.note_window(std::exchange(window_rows_, 0) * load.bytes_per_row);
      EXPECT_LE(pace().frequency, before.frequency * 1.4 + 1);
      changes_ += pace().frequency != before.frequency;
    }
    return use;
  }

  [[nodiscard]] const Pace& pace() const { return controller_.pace(); }
  Controller& controller() { return controller_; }
  int take_changes() { return std::exchange(changes_, 0); }

 private:
  Costs costs_of(const Load& load) {
    const double noise = std::uniform_real_distribution(0.95, 1.05)(random_);
    const double samples = load.busy_cpus * pace().frequency;
    const double picks = load.short_waiters / Seconds(pace().threshold).count();
    const bool rotates = (second_ + 1) % static_cast<int>(budget_.window.count()) == 0;
    const StallCounts real = thin(load.stalls, pace().stall_rate);
    const StallCounts idle = thin(load.idle_waits, pace().idle_rate);
    return {.elapsed = 1s,
            .samples = samples * noise * 25us,
            .waits = picks * noise * 20us,
            .stalls = (real.kept + idle.kept) * noise * 20us,
            .switches = load.switches * noise * (pace().tracks_switches ? 300ns : 150ns),
            .daemon = 500us + (samples + picks + 2 * (real.kept + idle.kept)) * noise * 5us,
            .sample_rows = samples,
            .wait_rows = picks,
            .fixed_rows = rotates ? load.sleepers : 0,
            .real_stalls = real,
            .idle_stalls = idle};
  }

  static StallCounts thin(const std::vector<double>& processes, double rate) {
    StallCounts counts;
    for (const double all : processes) {
      const double kept = rate == 0 ? all : std::min(all, rate);
      counts.kept += kept;
      counts.thinned += all - kept;
    }
    return counts;
  }

  Budget budget_;
  Controller controller_;
  std::mt19937 random_{1};
  int second_ = 0;
  int changes_ = 0;
  double window_rows_ = 0;
};

TEST(Controller, AHostWithinItsBudgetsKeepsTheFullPace) {
  Host host(default_budget(8));
  host.run({.sleepers = 3000}, 200);
  host.run({.busy_cpus = 1, .switches = 10'000, .short_waiters = 0.2, .sleepers = 3000}, 200);
  EXPECT_EQ(host.take_changes(), 0);
  EXPECT_EQ(host.pace(), default_budget(8).full);
  EXPECT_EQ(host.controller().limit(), "");
}

TEST(Controller, TheRateFallsWithinSecondsHoldsStillAndComesBack) {
  Host host({{4000, 10ms}, 0.02, 1e9, 10s});
  host.run({.busy_cpus = 2}, 3);
  EXPECT_LT(host.run({.busy_cpus = 2}, 17).cpu, 1);  // With the rotation of the first seconds' rows.
  EXPECT_EQ(host.controller().limit(), "cpu");
  host.take_changes();
  EXPECT_NEAR(host.run({.busy_cpus = 2}, 300).cpu, 0.85, 0.1);
  EXPECT_LT(host.take_changes(), 10);
  host.run({}, 15);
  EXPECT_EQ(host.pace().frequency, 4000U);
  EXPECT_EQ(host.controller().limit(), "");
}

TEST(Controller, ItLearnsWhatARowTakesOnDiskFromOneWindow) {
  for (const double bytes_per_row : {4, 25, 200}) {
    Host host({{4000, 10ms}, 100, 10'000, 10s});
    host.run({.busy_cpus = 1, .bytes_per_row = bytes_per_row}, 20);
    EXPECT_NEAR(host.run({.busy_cpus = 1, .bytes_per_row = bytes_per_row}, 100).disk, 0.85, 0.1)
        << bytes_per_row;
    EXPECT_EQ(host.controller().limit(), "disk_per_day");
  }
}

TEST(Controller, ManyShortWaitsRaiseTheThresholdAndLeaveTheRate) {
  Host host(default_budget(8));
  const Load load{.busy_cpus = 1, .switches = 20'000, .short_waiters = 50};
  host.run(load, 120);
  EXPECT_NEAR(host.run(load, 120).disk, 0.85, 0.1);
  EXPECT_EQ(host.pace().frequency, 99U);
  EXPECT_GT(host.pace().threshold, 100ms);
  EXPECT_TRUE(host.pace().tracks_switches);
}

TEST(Controller, AStormOfSwitchesTakesTheSwitchHookButNoStallAndLeavesSamplesAThird) {
  Host host({{999, 10ms}, 0.02, 1e9, 10s});
  host.run({.busy_cpus = 2, .switches = 30'000, .short_waiters = 1}, 30);
  EXPECT_TRUE(host.pace().tracks_switches);
  const Load storm{.busy_cpus = 2, .switches = 500'000, .short_waiters = 1, .stalls = {20, 20, 5}};
  host.run(storm, 5);
  EXPECT_NEAR(host.run(storm, 60).samples, 0.25, 0.08) << "with the daemon's part, a third";
  EXPECT_FALSE(host.pace().tracks_switches);
  EXPECT_EQ(host.pace().stall_rate, 0);
  EXPECT_GT(host.controller().hook_cores(), 0.02);
  host.run({}, 3);
  EXPECT_TRUE(host.pace().tracks_switches);
}

TEST(Controller, TheSwitchHookDoesNotComeAndGoUnderASteadyLoad) {
  for (double switches = 20'000; switches < 80'000; switches += 5000) {
    Host host(default_budget(2));
    int changes = 0;
    for (int second = 0; second < 300; ++second) {
      const bool before = host.pace().tracks_switches;
      host.run({.switches = switches}, 1);
      changes += host.pace().tracks_switches != before ? 1 : 0;
    }
    EXPECT_LE(changes, 15) << switches;
  }
}

TEST(Controller, IdleWaitsGiveWayFirstAndTakeLittleOnceTheyDo) {
  Host host(default_budget(2));
  const Load load{
      .busy_cpus = 1, .short_waiters = 0.5, .bytes_per_row = 10, .stalls = {10}, .idle_waits = {2000, 1}};
  host.run(load, 70);
  EXPECT_LT(host.run(load, 120).cpu, 0.5);
  EXPECT_EQ(host.pace().frequency, 99U);
  EXPECT_EQ(host.pace().threshold, 10ms);
  EXPECT_EQ(host.pace().stall_rate, 0);
  EXPECT_GT(host.pace().idle_rate, 1) << "the process with one ticker keeps all";
  host.run({}, 3);
  EXPECT_EQ(host.pace(), default_budget(2).full);
}

TEST(Controller, TheProcessWithTooManyStallsPaysAlone) {
  Host host(default_budget(2));
  const Load load{.busy_cpus = 1, .bytes_per_row = 10, .stalls = {5000, 20, 10, 10}};
  host.run(load, 70);
  const Use use = host.run(load, 120);
  EXPECT_LT(std::max(use.cpu, use.disk), 1);
  EXPECT_EQ(host.pace().frequency, 99U);
  EXPECT_GT(host.pace().stall_rate, 20);
}

TEST(Controller, TheRateGivesWayBeforeStallsDo) {
  Host host({{999, 10ms}, 0.02, 1e9, 10s});
  host.run({.busy_cpus = 2, .stalls = {60, 40}}, 60);
  EXPECT_LT(host.pace().frequency, 300U);
  EXPECT_EQ(host.pace().stall_rate, 0);
}

TEST(Controller, ItStopsAtTheFloor) {
  for (const uint32_t frequency : {5U, 99U}) {
    Host host({{frequency, 10ms}, 1e-6, 1, 10s});
    host.run({.busy_cpus = 2, .switches = 1e6, .short_waiters = 5, .stalls = {100}, .idle_waits = {100}}, 30);
    EXPECT_EQ(host.pace(), (Pace{std::min(frequency, 9U), 1s, 1, 0.1, false}));
  }
}

TEST(Controller, ReadingALargeBinaryOnceCostsNoRateButReadingThemAllTheTimeDoes) {
  Controller controller(default_budget(4));
  Costs costs{.elapsed = 1s, .samples = 10ms, .daemon = 300ms, .workers = 1s, .sample_rows = 10};
  controller.step(costs);
  costs.daemon = 1ms;
  costs.workers = {};
  for (int i = 0; i < 5; ++i) controller.step(costs);
  EXPECT_EQ(controller.pace().frequency, 99U);
  costs.workers = 200ms;
  for (int i = 0; i < 30; ++i) controller.step(costs);
  EXPECT_LT(controller.pace().frequency, 50U);
}

TEST(Controller, AModelOf256BusyCpusKeepsTheDefaultBudgets) {
  Host host(default_budget(256));
  const Load load{.busy_cpus = 256, .switches = 2e6, .short_waiters = 500, .sleepers = 20'000};
  host.run(load, 120);
  const Use use = host.run(load, 600);
  EXPECT_LT(use.cpu, 1);
  EXPECT_NEAR(use.disk, 0.85, 0.1);
  EXPECT_GT(host.pace().frequency, kFloorPace.frequency - 1);
}

TEST(DiskAllowance, SavesAMinuteAtMostAndKeepsNoDebt) {
  DiskAllowance allowance(100);
  allowance.spend(1h, 0);
  EXPECT_EQ(allowance.for_window(10s), 7000U);
  allowance.spend(10s, 6000);
  EXPECT_EQ(allowance.for_window(10s), 2000U);
  allowance.spend(10s, 9000);
  EXPECT_EQ(allowance.for_window(10s), 1000U);
}

TEST(DiskAllowance, AutoGrowsWithTheCpus) {
  EXPECT_EQ(disk_per_day({}, 2), 512U << 20);
  EXPECT_EQ(disk_per_day({}, 64), 2048ULL << 20);
  EXPECT_EQ(disk_per_day(5, 64), 5U);
}

TEST(LongRun, EightHoursTakeLessThanTenTimesTheSamplesOfTheFirstMinute) {
  const Pace full{999, 1ms};
  EXPECT_EQ(long_run_pace(full, 59s), full);
  EXPECT_EQ(long_run_pace(full, 60s), (Pace{499, 2ms}));
  double samples = 0;
  for (auto elapsed = 0s; elapsed < 8h; ++elapsed) samples += long_run_pace(full, elapsed).frequency;
  EXPECT_LT(samples, 10 * 60 * 999);
  EXPECT_EQ(long_run_pace(full, 1000h).frequency, 9U);
}

}  // namespace
}  // namespace wick
