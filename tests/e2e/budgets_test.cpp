// That the budgets steer the real timers. `scripts/bench --only budgets` measures how well they are kept.
#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

// How far the rate can rise again depends on what a bare tick costs, so that is tested on a made-up host.
TEST(Budgets, TheMeasuredCostLowersTheRate) {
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
}

TEST(Budgets, OnlyTheSwitchHookIsDetachedWhenTheHooksCostTooMuch) {
  WICK_NEEDS_ROOT();
  const Process load(lasting_split());
  const Process sleeper({"sleep", "1000"});
  const std::string targets = only({load.pid(), sleeper.pid()});
  // The hook on page faults has a share of its own.
  Daemon daemon(targets + "sampling: {adaptive: false, rss_growth: false}\n");
  const size_t all = daemon.hooks().size();
  daemon.write_config(targets + "sampling: {rss_growth: false}\nbudget: {cpu: 0.001%}\n");
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  ASSERT_TRUE(eventually([&] { return daemon.hooks().size() == all - 1; }));
  const nlohmann::json status = daemon.json({"status"});
  EXPECT_EQ(status["tracks_switches"], false);
  EXPECT_EQ(status["healthy"], true);

  const auto slept = [&] { return daemon.query().total("blocked", in_process(sleeper.pid())); };
  const double before = slept();
  EXPECT_TRUE(eventually([&] { return slept() > before; }));
  EXPECT_TRUE(eventually(
      [&] { return daemon.wick({"status"}).out.find("more than budget.cpu") != std::string::npos; }));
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

}  // namespace
}  // namespace wick::test
