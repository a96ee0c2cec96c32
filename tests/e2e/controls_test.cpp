// pause, resume, mark and boost, and a clock that jumps.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::vector<nlohmann::json> episodes(const Daemon& daemon, const std::string& kind) {
  std::vector<nlohmann::json> found;
  const nlohmann::json top = daemon.json({"top", "--since", "2h", "--until", "2100-01-01"});
  std::ranges::copy_if(top["episodes"], std::back_inserter(found),
                       [&](const nlohmann::json& e) { return e["kind"] == kind; });
  return found;
}

double seconds_since(std::chrono::steady_clock::time_point time) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - time).count();
}

TEST(PortableControls, APauseTakesNoSamplesAndIsOnRecordAcrossWindows) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes() + kNotAdaptive);
  const auto born = std::chrono::steady_clock::now();
  const Process sleeper({"/bin/sleep", "1000"});
  EXPECT_EQ(daemon.json({"pause"})["paused"], true);
  const auto paused = std::chrono::steady_clock::now();
  run({workload("split"), "700"});
  daemon.wick({"rotate"});
  EXPECT_THAT(daemon.wick({"status"}).out, HasSubstr("paused until `wick resume`"));
  const double length = seconds_since(paused);
  EXPECT_EQ(daemon.json({"resume"})["paused"], false);
  run({workload("seventy_thirty"), "stacks", "1"});

  const Recording recording = daemon.query();
  const double awake = seconds_since(born) - length;
  EXPECT_EQ(recording.total_in("samples", "half"), 0);
  EXPECT_GT(recording.total_in("samples", "major"), 5);
  const double slept = recording.total("blocked", [&](const NamedSample& s) {
    return s.label("pid") == std::to_string(sleeper.pid());
  }) / 1e9;
  EXPECT_THAT(slept, testing::AllOf(testing::Gt(0.95), testing::Lt(awake + 0.3)));
  const std::vector<nlohmann::json> pauses = episodes(daemon, "pause");
  ASSERT_EQ(pauses.size(), 1U);
  EXPECT_GE(pauses[0]["duration_ns"], length * 1e9);
  EXPECT_THAT(daemon.wick({"top"}).out, HasSubstr("# paused: "));
}

TEST(Controls, APauseAndABoostEndByThemselves) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes() + "budget: {cpu: 0.001%}\n");
  // Ticks are skipped while tables are loaded, which a query waits for.
  run({workload("split"), "300"});
  ASSERT_EQ(daemon.query().outcome.status, 0);

  daemon.wick({"pause", "-d", "1h"});
  EXPECT_THAT(daemon.wick({"boost"}).err, HasSubstr("wick resume"));
  daemon.wick({"pause", "-d", "300ms"});
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["paused"] == false; }));

  EXPECT_THAT(daemon.wick({"boost", "-F", "2000", "-d", "3s"}).out, HasSubstr("boosted to 2000 Hz until"));
  Process split({workload("split"), "1000"});
  const auto is_split = in_process(split.pid());
  const double cpu = Recording{.outcome = split.wait()}.reported("cpu");
  EXPECT_EQ(daemon.json({"status"})["frequency"], 2000);
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["frequency"] <= 99; }));
  const Recording recording = daemon.query();
  EXPECT_NEAR(recording.total("samples", is_split) / (cpu * 2000 / 1e9), 1, 0.05);
  EXPECT_NEAR(recording.total("cpu", is_split) / cpu, 1, 0.05);
  EXPECT_NEAR(episodes(daemon, "boost").at(0)["duration_ns"], 3e9, 3e8);

  daemon.wick({"boost"});
  EXPECT_EQ(daemon.json({"boost", "--stop"})["boost_frequency"], 0);
}

TEST(Controls, AMarkIsStoredAsItWasGivenAndShownAsText) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes());
  const nlohmann::json mark = daemon.json({"mark", "deploy", "\x1b[2Jv2\n# lost:"});
  daemon.wick({"rotate"});
  const nlohmann::json stored = daemon.json({"top", daemon.profiles()})["episodes"].at(0);
  EXPECT_EQ(stored["text"], "deploy \x1b[2Jv2\n# lost:");
  EXPECT_EQ(stored["start_ns"], mark["time_ns"]);
  EXPECT_THAT(daemon.wick({"top"}).out, testing::AllOf(HasSubstr("# mark: "), testing::Not(HasSubstr("\x1b")),
                                                       testing::Not(HasSubstr("v2\n"))));
}

TEST(Controls, RequestsPastTheLimitsAreRefusedWithTheFix) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes());
  const std::map<Words, std::string> refusals = {{{"boost", "-d", "2h"}, "up to 1h"},
                                                 {{"boost", "-F", "50"}, "sampling.frequency, which is 99"},
                                                 {{"pause", "-d", "0"}, "no duration"},
                                                 {{"mark", std::string(1025, 'x')}, "1024 bytes"}};
  for (const auto& [words, fix] : refusals) {
    const Outcome outcome = daemon.wick(words);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(fix));
  }
  for (int i = 0; i < 60; ++i) ASSERT_EQ(daemon.wick({"mark", "x"}).status, 0);
  EXPECT_THAT(daemon.wick({"mark", "x"}).err, HasSubstr("60 marks"));
}

void step_clock(std::chrono::seconds step) {
  timespec time{};
  ::clock_gettime(CLOCK_REALTIME, &time);
  time.tv_sec += step.count();
  ASSERT_EQ(::clock_settime(CLOCK_REALTIME, &time), 0);
}

TEST(PortableClock, StepsOfAnHourNeitherLoseNorDoubleTime) {
  if (std::getenv("WICK_IN_VM") == nullptr)
    GTEST_SKIP() << "sets the clock, so it runs only in scripts/test-vm";
  const Process sleeper({"/bin/sleep", "1000"});
  const auto began = std::chrono::steady_clock::now();
  const Daemon daemon("targets: {pids: [" + std::to_string(sleeper.pid()) + "]}\n" + kNotAdaptive);
  const auto ready = std::chrono::steady_clock::now();
  size_t windows = 0;
  for (const std::chrono::seconds step : {1h, -2h, 1h}) {
    step_clock(step);
    ++windows;
    ASSERT_TRUE(eventually([&] { return daemon.stored_files().size() == windows; }));
    std::this_thread::sleep_for(1s);
  }
  const double at_least = seconds_since(ready);
  daemon.wick({"rotate"});
  const double at_most = seconds_since(began);

  const nlohmann::json list = daemon.json({"list"});
  double covered = 0;
  for (const nlohmann::json& file : list["profiles"]) {
    const double length = file["duration_ns"].get<double>() / 1e9;
    const int64_t start = file["start_ns"].get<int64_t>() / 1'000'000'000;
    covered += length;
    const Words in_its_range = {"top",
                                "--metric",
                                "blocked",
                                "--since",
                                "@" + std::to_string(start),
                                "--until",
                                "@" + std::to_string(start + 2 + static_cast<int64_t>(length))};
    const Words of_file = {daemon.profiles() + "/" + file["name"].get<std::string>()};
    EXPECT_EQ(daemon.json(in_its_range + of_file)["total"],
              daemon.json(Words{"top", "--metric", "blocked"} + of_file)["total"]);
  }
  EXPECT_THAT(covered, testing::AllOf(testing::Ge(at_least), testing::Le(at_most)));
  EXPECT_THAT(daemon.stored().total("blocked") / 1e9,
              testing::AllOf(testing::Ge(at_least), testing::Le(at_most)));
  EXPECT_EQ(episodes(daemon, "clock_step").size(), 3U);
}

}  // namespace
}  // namespace wick::test
