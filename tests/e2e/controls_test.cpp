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

TEST(PortableControls, APauseTakesNoSamplesAndIsOnRecordAcrossWindows) {
  WICK_NEEDS_ROOT();
  Held in_pause({workload("split"), portable_ms(100)});
  Held afterwards({workload("frames"), "realigned", portable_ms(100)});
  const Process sleeper({"/bin/sleep", "1000"});
  await_state(sleeper.pid(), 'S');
  const double started = now();
  const Daemon daemon(only({in_pause.pid(), afterwards.pid(), sleeper.pid()}) + kFast);
  EXPECT_EQ(daemon.json({"pause"})["paused"], true);
  const double paused = now();
  in_pause.run();
  daemon.wick({"rotate"});
  EXPECT_THAT(daemon.wick({"status"}).out, HasSubstr("paused until `wick resume`"));
  ::usleep(
      static_cast<useconds_t>((paused - started) / 1000));  // Or the pause could hide in the bound below.
  const double length = now() - paused;
  EXPECT_EQ(daemon.json({"resume"})["paused"], false);
  const double resumed = now();
  afterwards.run();

  const double at_least = now() - resumed;
  const Recording recording = daemon.query();
  const double at_most = now() - started - length;
  EXPECT_EQ(recording.total_in("samples", "half"), 0);
  EXPECT_GT(recording.total_in("samples", "work"), 30);
  EXPECT_THAT(recording.total("blocked", in_process(sleeper.pid())),
              testing::AllOf(testing::Ge(at_least), testing::Le(at_most)));
  const std::vector<nlohmann::json> pauses = episodes(daemon, "pause");
  ASSERT_EQ(pauses.size(), 1U);
  EXPECT_GE(pauses[0]["duration_ns"], length);
  EXPECT_THAT(daemon.wick({"top"}).out, HasSubstr("# paused: "));
}

TEST(Controls, ABoostReachesTheTimersAndAMarkIsShownAsText) {
  WICK_NEEDS_ROOT();
  Held split({workload("split"), kLongerThanClockErrors});
  const Daemon daemon(only(split) + "budget: {cpu: 0.001%}\n");
  daemon.wick({"pause", "-d", "300ms"});
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["paused"] == false; }));
  const Outcome refused = daemon.wick({"boost", "-d", "2h"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("up to 1h"));

  EXPECT_THAT(daemon.wick({"boost", "-F", "4000", "-d", "1h"}).out, HasSubstr("boosted to 4000 Hz until"));
  const double cpu = Recording{.outcome = split.run()}.reported("cpu");
  EXPECT_EQ(daemon.json({"status"})["frequency"], 4000);
  const Recording recording = daemon.query();
  EXPECT_NEAR(recording.total("samples") / (cpu * 4000 / 1e9), 1, chance(cpu * 4000 / 1e9));
  EXPECT_NEAR(recording.total("cpu") / cpu, 1, 0.05);
  EXPECT_EQ(daemon.json({"boost", "--stop"})["boost_frequency"], 0);

  const nlohmann::json mark = daemon.json({"mark", "deploy", "\x1b[2Jv2\n# lost:"});
  const nlohmann::json shown = episodes(daemon, "mark").at(0);
  EXPECT_EQ(shown["text"], "deploy \x1b[2Jv2\n# lost:");
  EXPECT_EQ(shown["start_ns"], mark["time_ns"]);
  EXPECT_THAT(daemon.wick({"top"}).out, testing::AllOf(HasSubstr("# mark: "), testing::Not(HasSubstr("\x1b")),
                                                       testing::Not(HasSubstr("v2\n"))));
}

void step_clock(std::chrono::seconds step) {
  timespec time{};
  ::clock_gettime(CLOCK_REALTIME, &time);
  time.tv_sec += step.count();
  ASSERT_EQ(::clock_settime(CLOCK_REALTIME, &time), 0);
}

TEST(PortableClock, StepsOfAnHourNeitherLoseNorDoubleTime) {
  if (!is_in_vm()) GTEST_SKIP() << "sets the clock, so it runs only in scripts/test-vm";
  const Process sleeper({"/bin/sleep", "1000"});
  const double began = now();
  const Daemon daemon(only(sleeper) + kNotAdaptive);
  const double ready = now();
  size_t windows = 0;
  for (const std::chrono::seconds step : {1h, -2h, 1h}) {
    step_clock(step);
    ++windows;
    ASSERT_TRUE(eventually([&] { return daemon.stored_files().size() == windows; }));
    std::this_thread::sleep_for(1s);
  }
  const double at_least = (now() - ready) / 1e9;
  daemon.wick({"rotate"});
  const double at_most = (now() - began) / 1e9;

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
