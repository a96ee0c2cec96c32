// That the budgets steer the real timers. `scripts/bench --only budgets` measures how well they are kept.
#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

TEST(Budgets, TheMeasuredCostLowersTheRateUntilTheLoadEnds) {
  WICK_NEEDS_ROOT();
  const Process load({workload("seventy_thirty"), "stacks", "1000"});
  // A hundredth of a core. The test's own questions are no part of the load.
  const std::string percent = std::to_string(1.0 / static_cast<double>(::sysconf(_SC_NPROCESSORS_ONLN)));
  const Daemon daemon(only(load) + "sampling: {frequency: 9999}\noff_cpu: {enabled: false}\n" +
                      "budget: {disk_per_day: 1TB, cpu: " + percent + "%}\n");
  nlohmann::json status;
  ASSERT_TRUE(eventually([&] { return (status = daemon.json({"status"}))["frequency"] < 9999; }));
  EXPECT_EQ(status["limited_by"], "cpu");
  EXPECT_THAT(status["features"]["adaptive"].get<std::string>(), HasSubstr("budget.cpu"));

  load.signal(SIGKILL);
  int lowest = status["frequency"];
  EXPECT_TRUE(eventually([&] {
    ::sleep(1);  // Answers count against the budget too.
    const int frequency = daemon.json({"status"})["frequency"];
    lowest = std::min(lowest, frequency);
    return frequency > lowest;
  }));
}

// A timer that kept its phase would put every sample into one function.
TEST(Budgets, ALoopWithExactlyTheSamplingPeriodIsSplitRightly) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("seventy_thirty"), "in_step", "4", "999"}, {"-F", "999"});
  const double samples = recording.total("samples");
  const auto share = [](double major, double minor) { return major / (major + minor); };
  // The last sweep of the phase is unfinished, which is worth up to 3 points in four seconds.
  EXPECT_NEAR(measured("share of major",
                       share(recording.total_in("cpu", "major"), recording.total_in("cpu", "minor"))),
              measured("true share", share(recording.reported("major"), recording.reported("minor"))),
              0.03 + std::sqrt(0.7 * 0.3) * chance(samples));
}

TEST(Budgets, WithoutAdaptiveSamplingNeitherRateNorRowsGiveWay) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(
      own_processes() +
      "sampling: {frequency: 999, adaptive: false}\nbudget: {cpu: 0.001%, disk_per_day: 1MB}\n");
  run({workload("seventy_thirty"), "stacks", "3"});
  EXPECT_GT(daemon.json({"rotate"})["profile"]["bytes"], 10'000);
  EXPECT_EQ(daemon.json({"status"})["frequency"], 999);
  EXPECT_FALSE(daemon.stored().lost.contains("detail"));
}

TEST(Budgets, AWindowThatFillsItsMemoryEndsEarly) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes() +
                      "sampling: {frequency: 2000, adaptive: false}\nbudget: {memory: 96MiB}\n");
  const Process load({workload("seventy_thirty"), "stacks", "60"});
  ASSERT_TRUE(eventually([&] { return !daemon.stored_files().empty(); }));
  EXPECT_GT(daemon.stored().total("samples"), 2000);
}

TEST(Budgets, AWindowThatIsStillTooLargeIsResampledAndSaysSo) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes() +
                      "sampling: {frequency: 4000}\nbudget: {cpu: 100%, disk_per_day: 80MB}\n");
  run({workload("seventy_thirty"), "stacks", "2"});
  const double cpu =
      daemon.query().total("cpu", [](const NamedSample& s) { return s.has("major") || s.has("minor"); });
  const nlohmann::json file = daemon.json({"rotate"})["profile"];
  EXPECT_LE(file["bytes"], 80e6 / 86'400 * (60 + file["duration_ns"].get<double>() / 1e9));
  const Recording stored = daemon.stored();
  EXPECT_NEAR((stored.total_in("cpu", "major") + stored.total_in("cpu", "minor")) / cpu, 1, 0.03);
  EXPECT_GT(stored.lost.at("detail"), 1000U);
  EXPECT_THAT(daemon.wick({"top"}).out, HasSubstr("# resampled: "));
}

}  // namespace
}  // namespace wick::test
