// The CPU and disk budgets, and that totals stay true while the pace changes.
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

constexpr int kWindowSeconds = 3;
constexpr int kLoadSeconds = 17;

// A load that begins at SIGCONT.
Words held_load(const Words& arguments) {
  return Words{"/bin/sh", "-c", "kill -STOP $$; exec \"$@\"", "sh", workload("seventy_thirty")} + arguments;
}

// A daemon whose only target is a load that has yet to begin. The test's own questions would be a load too.
struct Budgeted {
  Budgeted(const std::string& kind, int frequency, const std::string& budget)
      : load(held_load({kind, std::to_string(kLoadSeconds)})),
        daemon("targets: {pids: [" + std::to_string(load.pid()) +
                   "]}\nsampling: {frequency: " + std::to_string(frequency) + "}\nbudget: {" + budget + "}\n",
               std::to_string(kWindowSeconds) + "s") {}

  Process load;
  Daemon daemon;
};

struct Loaded {
  Recording recording;
  nlohmann::json status;  // Towards the end of the load.
  double cpu_use = 0;     // Shares of the budgets, after two windows.
  double disk_use = 0;
};

double seconds_spent(const nlohmann::json& status) {
  return status["cpu_seconds"]["daemon"].get<double>() + status["cpu_seconds"]["bpf"].get<double>();
}

Loaded run_load(Budgeted& host) {
  auto& [load, daemon] = host;
  const auto now = [] { return std::chrono::system_clock::now().time_since_epoch() / 1ns; };
  load.signal(SIGCONT);
  std::this_thread::sleep_for(2 * kWindowSeconds * 1s);
  const int64_t from = now();
  const nlohmann::json before = daemon.json({"status"});
  std::this_thread::sleep_for((kLoadSeconds - 2 * kWindowSeconds) * 1s - 500ms);
  Loaded loaded{.status = daemon.json({"status"})};
  const int64_t to = now();
  const nlohmann::json& budget = loaded.status["budget"];
  loaded.cpu_use = (seconds_spent(loaded.status) - seconds_spent(before)) * 1e9 / (to - from) /
                   budget["cores"].get<double>();

  // A burst after the load can know nothing of it. A rotation runs one now, which leaves little unseen.
  if (loaded.status["off_cpu_share"] < 1) daemon.wick({"rotate"});
  const Outcome outcome = load.wait();
  loaded.recording = daemon.query();
  loaded.recording.outcome = outcome;
  double bytes = 0;
  double days = 0;
  const nlohmann::json list = daemon.json({"list"});
  for (const nlohmann::json& file : list["profiles"]) {
    const int64_t start = file["start_ns"];
    const int64_t length = file["duration_ns"];
    if (start < from || start + length > to) continue;
    bytes += file["bytes"].get<double>();
    days += length / 86'400e9;
  }
  loaded.disk_use = bytes / days / budget["disk_bytes_per_day"].get<double>();
  return loaded;
}

void expect_true_totals(const Recording& recording) {
  const double total =
      recording.total("cpu", [](const NamedSample& s) { return s.label("comm") == "seventy_thirty"; });
  EXPECT_NEAR(measured("total / CPU clock", total / recording.reported("cpu")), 1, 0.03);
  const auto share = [](double major, double minor) { return major / (major + minor); };
  EXPECT_NEAR(measured("share of major",
                       share(recording.total_in("cpu", "major"), recording.total_in("cpu", "minor"))),
              measured("true share", share(recording.reported("major"), recording.reported("minor"))), 0.03);
}

void expect_full_pace_again(const Daemon& daemon, int frequency) {
  EXPECT_TRUE(eventually(
      [&] {
        std::this_thread::sleep_for(1s);
        const nlohmann::json status = daemon.json({"status"});
        return status["frequency"] == frequency && status["off_cpu_share"] == 1 &&
               status["limited_by"].is_null();
      },
      60s))
      << daemon.wick({"status"}).out;
}

TEST(Budgets, AMillionStacksKeepToTenKilobytesASecond) {
  WICK_NEEDS_ROOT();
  Budgeted host("stacks", 4000, "cpu: 100%, disk_per_day: 864MB");
  const Loaded loaded = run_load(host);
  EXPECT_THAT(measured("files / budget", loaded.disk_use), AllOf(Ge(0.5), Le(1.1)));
  EXPECT_EQ(loaded.status["limited_by"], "disk_per_day");
  EXPECT_LT(measured("Hz", loaded.status["frequency"]), 2000);
  expect_true_totals(loaded.recording);
  expect_full_pace_again(host.daemon, 4000);
}

// In percent of this machine.
std::string cpu_budget(double cores) {
  return "disk_per_day: 1TB, cpu: " + std::to_string(100 * cores / ::sysconf(_SC_NPROCESSORS_ONLN)) + "%";
}

TEST(Budgets, AMillionStacksKeepToTheCpuBudget) {
  WICK_NEEDS_ROOT();
  Budgeted host("stacks", 4000, cpu_budget(0.03));
  const Loaded loaded = run_load(host);
  EXPECT_THAT(measured("CPU / budget", loaded.cpu_use), AllOf(Ge(0.5), Le(1.1)));
  EXPECT_THAT(loaded.status["features"]["adaptive"].get<std::string>(), HasSubstr("budget.cpu allows"));
  measured("Hz", loaded.status["frequency"]);
  expect_true_totals(loaded.recording);
  expect_full_pace_again(host.daemon, 4000);
}

TEST(Budgets, InAStormOfSwitchesTheHooksRunInBurstsAndWaitsStillAddUp) {
  WICK_NEEDS_ROOT();
  Budgeted host("storm", 999, cpu_budget(0.03));
  const Loaded loaded = run_load(host);
  EXPECT_THAT(measured("CPU / budget", loaded.cpu_use), AllOf(Ge(0.5), Le(1.1)));
  EXPECT_LT(measured("share of the time", loaded.status["off_cpu_share"]), 1);
  const Recording& recording = loaded.recording;
  expect_true_totals(recording);
  const auto wall = [&](const Recording::Filter& filter) {
    return recording.total("cpu", filter) + recording.total("runqueue", filter) +
           recording.total("blocked", filter);
  };
  // The last gap ends after the storm, and its burst can know nothing of it.
  EXPECT_NEAR(measured("wall / lifetime", wall([](const NamedSample& s) {
                                            return s.label("thread") == "server";
                                          }) / recording.reported("server")),
              1, 0.15);
  EXPECT_THAT(host.daemon.wick({"top"}).out, HasSubstr("# waits estimated: "));
  expect_full_pace_again(host.daemon, 999);
}

TEST(Budgets, ALoopWithExactlyTheSamplingPeriodIsSplitRightly) {
  WICK_NEEDS_ROOT();
  // Profiling its own start, or answering a query, can cost the daemon enough to lower the rate.
  Process load(held_load({"in_step", "8", "99"}));
  const Daemon daemon("targets: {pids: [" + std::to_string(load.pid()) + "]}\n");
  load.signal(SIGCONT);
  const Outcome outcome = load.wait();
  EXPECT_EQ(daemon.json({"status"})["frequency"], 99);
  Recording recording = daemon.query();
  recording.outcome = outcome;
  expect_true_totals(recording);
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
