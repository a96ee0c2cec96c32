// All of wickd but the kernel side, asked through its socket.
#include "daemon/service/service.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <future>

#include "control/client.h"
#include "profile/pprof/pprof.h"
#include "tests/daemon/made_up/made_up_host.h"
#include "tests/daemon/made_up/must.h"
#include "tests/daemon/made_up/profile_text.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class Serving : public testing::Test {
 protected:
  void write_config(const std::string& more, const std::string& rotate = "10m") {
    folder_.write("wickd.yaml", "socket: " + folder_ / "socket" + "\nstorage: {directory: " + directory_ +
                                    ", rotate: " + rotate + "}\n" + more);
  }

  void start(const std::string& config = "sampling: {frequency: 100}", const std::string& rotate = "10m") {
    write_config(config, rotate);
    service_.reset();
    service_.emplace(host_.loop(), folder_ / "wickd.yaml", must(load_config(folder_ / "wickd.yaml")),
                     Store::open(directory_).value());
    must(service_->start(host_.sampler()));
  }

  Result<ControlReply> try_to_ask(const char* name, json request = json::object()) {
    request["request"] = name;
    auto reply = std::async(std::launch::async, [&] {
      return ControlClient::connect(folder_ / "socket").value().request(request);
    });
    host_.await([&] { return reply.wait_for(0s) == std::future_status::ready; });
    return reply.get();
  }
  json ask(const char* name, const json& request = json::object()) {
    return must(try_to_ask(name, request)).fields;
  }
  std::string refusal(const char* name, const json& request = json::object()) {
    const Result<ControlReply> reply = try_to_ask(name, request);
    return reply ? "no error" : reply.error().text();
  }

  Profile open_window() {
    return decode_pprof(try_to_ask("query", {{"since_ns", 0}, {"until_ns", INT64_MAX}}).value().body).value();
  }

  std::vector<Profile> await_windows(size_t count) {
    host_.await([&] { return read_store(directory_).size() >= count; });
    return read_store(directory_);
  }

  TempDir folder_;
  std::string directory_ = folder_ / "store";
  MadeUpHost host_;
  std::optional<Service> service_;
};

TEST_F(Serving, WindowsRotateOnMultiplesOfTheIntervalAndAddUpWithTheOpenOne) {
  host_.pass(2s);
  start("sampling: {frequency: 100}", "5s");
  host_.pass(14s);
  const std::vector<Profile> windows = await_windows(3);
  EXPECT_EQ(windows.size(), 3U);
  EXPECT_EQ(windows[0].duration, 3s);
  EXPECT_EQ(windows[1].duration, 5s);
  EXPECT_LT(windows[2].start.time_since_epoch() % 5s, SteppedLoop::kStep);
  EXPECT_EQ(total(windows, "samples"), 1300);
  EXPECT_EQ(total(open_window(), "samples"), 100);
  EXPECT_EQ(ask("status")["samples"], 1400);
}

TEST_F(Serving, PressureTriggersACloserLookAndKeepsTheMinutesAroundIt) {
  start();
  host_.cpu_pressure = 0.1;
  host_.pass(40s);
  EXPECT_EQ(host_.pace->frequency, 100U);
  host_.cpu_pressure = 0.9;
  host_.pass(5s);
  EXPECT_EQ(host_.pace->frequency, 400U);
  host_.pass(10s);
  EXPECT_EQ(host_.pace->frequency, 100U);

  const Profile window = open_window();
  EXPECT_NEAR(total(window, "cpu"), 55e9, 1e8);
  ASSERT_EQ(window.metadata.episodes.size(), 1U);
  EXPECT_EQ(window.metadata.episodes[0].kind, EpisodeKind::kTrigger);
  const json kept = ask("kept");
  EXPECT_THAT(kept["ranges"], testing::IsEmpty());
  ASSERT_EQ(kept["triggered"].size(), 1U);
  EXPECT_THAT(kept["triggered"][0]["note"], testing::StartsWith("CPU pressure of "));
  EXPECT_EQ(kept["triggered"][0]["until_ns"].get<int64_t>() / 1'000'000'000,
            number_of(second_of(window.metadata.episodes[0].start)) + 301);
}

TEST_F(Serving, ACloserLookSpendsOnlyWhatTheBudgetHasLeft) {
  host_.cost_of_a_sample = 84ms;  // Of ten cores, it leaves 1.6.
  start();
  host_.pass(40s);
  host_.cpu_pressure = 1;
  for (int second = 41; second < 60; ++second) {
    host_.pass(1s);
    const json status = ask("status");
    EXPECT_LE(status["cpu_seconds"]["bpf"].get<double>(), 10.0 * second) << second;
  }
  EXPECT_THAT(open_window().metadata.rates, testing::Contains(testing::Field(&RateChange::frequency, 400)));
}

TEST_F(Serving, InAStormOfPageFaultsTheirHookKeepsToItsShareOfTheBudget) {
  start();
  const auto spent = [&] { return ask("status")["bpf_seconds"]["faults"].get<double>(); };
  const double budget = ask("status")["budget"]["cores"];
  host_.cores_for_faults = 2 * budget;
  host_.pass(10s);
  const double before = spent();
  host_.pass(40s);
  EXPECT_NEAR((spent() - before) / 40 / budget, 0.4, 0.1);
}

TEST_F(Serving, TriggersLeaveAFixedRateAloneAndCanBeTurnedOff) {
  for (const auto& [config, kept] :
       {std::pair("triggers: {enabled: false}", 0U), {"sampling: {adaptive: false}", 1U}}) {
    start(config);
    host_.cpu_pressure = 0;
    host_.pass(40s);
    host_.cpu_pressure = 1;
    host_.pass(6s);
    EXPECT_EQ(open_window().metadata.rates.size(), 1U);
    EXPECT_EQ(ask("kept")["triggered"].size(), kept);
  }
}

TEST_F(Serving, RotateAndStopStoreTheOpenWindowAndLeaveNoJournal) {
  start();
  host_.pass(1500ms);
  EXPECT_EQ(ask("rotate")["profile"]["duration_ns"], 1500ms / 1ns);
  host_.pass(1200ms);
  service_->stop();
  host_.loop().run();
  service_.reset();
  const std::vector<Profile> windows = read_store(directory_);
  ASSERT_EQ(windows.size(), 2U);
  EXPECT_EQ(total(windows[0], "samples"), 150);
  EXPECT_EQ(total(windows[1], "samples"), 120);
  for (const auto& entry : fs::directory_iterator(directory_))
    EXPECT_NE(entry.path().extension(), ".journal");
}

TEST_F(Serving, AWindowThatFillsItsMemoryEndsEarly) {
  host_.random_frames = 20;
  start("sampling: {frequency: 500, adaptive: false}\nbudget: {memory: 96MiB}");
  for (int seconds = 0; seconds < 200 && ask("list")["profiles"].empty(); ++seconds) {
    host_.pass(1s);
    ask("mark", {{"text", "the window has caught up"}});
  }
  const Profile window = read_store(directory_).at(0);
  EXPECT_EQ(total(window, "cpu"), window.duration / 1ns);
  EXPECT_THAT(window.metadata.lost, testing::IsEmpty());
}

TEST_F(Serving, APauseAndABoostEndByThemselves) {
  start();
  ask("pause", {{"duration_ns", 1h / 1ns}});
  EXPECT_THAT(refusal("boost"), HasSubstr("wick resume"));
  const json paused = ask("pause", {{"duration_ns", 2s / 1ns}});
  host_.pass(1990ms);
  EXPECT_EQ(ask("status")["paused"], true);
  host_.pass(10ms);
  EXPECT_EQ(ask("status")["paused"], false);

  ask("boost", {{"frequency", 2000}, {"duration_ns", 3s / 1ns}});
  EXPECT_EQ(ask("status")["frequency"], 2000);
  host_.pass(4s);
  EXPECT_EQ(ask("status")["frequency"], 100);
  const Profile window = open_window();
  EXPECT_THAT(window.metadata.episodes, ElementsAre(Episode{EpisodeKind::kPause, window.start, 2s},
                                                    Episode{EpisodeKind::kBoost, window.start + 2s, 3s}));
  EXPECT_LT(std::chrono::abs(WallTime(1ns * paused["paused_until_ns"].get<int64_t>()) - (window.start + 2s)),
            1ms);
  EXPECT_EQ(total(window, "samples"), 6100);
  EXPECT_EQ(total(window, "cpu"), 4s / 1ns);
}

TEST_F(Serving, ALaterRequestReplacesTheEndOfAPauseOrABoost) {
  start();
  ask("boost");
  EXPECT_EQ(ask("boost", {{"duration_ns", 0}})["boost_frequency"], 0);
  ask("pause", {{"duration_ns", 1s / 1ns}});
  EXPECT_EQ(ask("pause")["paused_until_ns"], nullptr);
  host_.pass(2s);
  EXPECT_EQ(ask("status")["paused"], true);
  EXPECT_EQ(ask("resume")["paused"], false);
}

TEST_F(Serving, AMarkIsStoredAsItWasGivenAtItsMoment) {
  start();
  host_.pass(250ms);
  const std::string text = "deploy \x1b[2Jv2\n# lost:";
  const json mark = ask("mark", {{"text", text}});
  host_.pass(1s);
  ask("rotate");
  const Profile window = read_store(directory_).at(0);
  EXPECT_THAT(window.metadata.episodes,
              ElementsAre(Episode{EpisodeKind::kMark, window.start + 250ms, {}, text}));
  EXPECT_EQ(mark["time_ns"], (window.start + 250ms).time_since_epoch().count());
}

TEST_F(Serving, RequestsPastTheLimitsAreRefusedWithTheFix) {
  start();
  EXPECT_THAT(refusal("boost", {{"duration_ns", 2h / 1ns}}), HasSubstr("up to 1h"));
  EXPECT_THAT(refusal("boost", {{"frequency", 50}}), HasSubstr("sampling.frequency, which is 100"));
  EXPECT_THAT(refusal("boost", {{"trace", {{"heap", true}}}}), HasSubstr("-p PID"));
  EXPECT_THAT(refusal("pause", {{"duration_ns", 0}}), HasSubstr("no duration"));
  EXPECT_THAT(refusal("mark", {{"text", std::string(1025, 'x')}}), HasSubstr("1024 bytes"));
  for (int i = 0; i < 60; ++i) ask("mark", {{"text", "x"}});
  EXPECT_THAT(refusal("mark", {{"text", "x"}}), HasSubstr("60 marks"));
  host_.pass(1min);
  EXPECT_EQ(refusal("mark", {{"text", "x"}}), "no error");
}

TEST_F(Serving, ReloadAppliesAGoodConfigAndKeepsTheOldOneAfterABadOne) {
  start();
  write_config("sampling: {frequency: 200}");
  ask("reload");
  EXPECT_EQ(host_.pace->frequency, 200U);
  write_config("sampling: {frequenzy: 300}");
  EXPECT_THAT(refusal("reload"), HasSubstr("frequenzy"));
  write_config("sampling: {frequency: 400}");
  host_.refusal = Error{"the kernel says no"};
  EXPECT_EQ(refusal("reload"), "the kernel says no");
  EXPECT_EQ(ask("status")["frequency"], 200);
}

TEST_F(Serving, AWindowThatWasNeverStoredIsRecoveredOnce) {
  start();
  host_.pass(3s);
  open_window();
  open_window();  // So that the journal has the first.
  start();
  start();
  const std::vector<Profile> windows = read_store(directory_);
  ASSERT_EQ(windows.size(), 1U);
  EXPECT_EQ(total(windows, "samples"), 300);
}

TEST_F(Serving, AJournalThatCannotBeReadIsKeptAndCounted) {
  fs::create_directory(directory_);
  folder_.write("store/7.journal", std::string(100, '\0'));
  start();
  EXPECT_EQ(ask("status")["lost"]["storage"], 1);
  EXPECT_EQ(fs::file_size(directory_ + "/damaged-journal"), 100U);
}

TEST_F(Serving, ADeletedFolderIsMadeAgainAndTheOpenWindowSurvives) {
  start();
  host_.pass(2s);
  open_window();
  fs::rename(directory_, folder_ / "gone");
  host_.await([&] {
    std::error_code error;  // The daemon may still be writing there.
    fs::remove_all(folder_ / "gone", error);
    return !error;
  });
  host_.pass(1s);
  const std::vector<Profile> stored = await_windows(1);
  host_.pass(1s);
  EXPECT_EQ(total(stored, "samples") + total(open_window(), "samples"), 400);
  open_window();  // So that the journal has the first.
  const json status = ask("status");
  EXPECT_EQ(status["lost"]["store_deleted"], 1);
  EXPECT_EQ(status["features"]["journal"], "on");
}

TEST_F(Serving, AStepOfTheClockBeginsANewWindow) {
  start();
  host_.feed.control().wall_clock_offset += 1min / 1ns;  // So the real clock has been set back.
  host_.pass(3s);
  EXPECT_EQ(total(await_windows(1), "samples"), 100);
  EXPECT_EQ(episodes_of(open_window(), EpisodeKind::kClockStep).size(), 1U);
}

}  // namespace
}  // namespace wick::test
