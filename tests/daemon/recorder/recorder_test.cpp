// The real recorder and pipeline on a made-up host: budgets, queries, rotations and losses.
#include "daemon/recorder/recorder.h"

#include <gmock/gmock.h>

#include <atomic>
#include <future>

#include "profile/pprof/pprof.h"
#include "tests/daemon/made_up/made_up_host.h"
#include "tests/daemon/made_up/profile_text.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::Le;

constexpr double kSecond = 1e9;

class Recording : public testing::Test {
 protected:
  void start() {
    const PipelineListener listener{.window_changed = [this](Window&) { ++drained_; },
                                    .window_filling = [this] { ++fillings_; }};
    recorder_ =
        Recorder::start(host_.loop(), config_, {listener, [this] { ++jumps_; }}, host_.sampler()).value();
  }

  // The window keeps up, however slow this machine is.
  void pass(std::chrono::seconds time) {
    for (; time > 0s; --time) {
      host_.pass(1s);
      catch_up();
    }
  }
  void catch_up() {
    host_.await([this] { return drained_ == host_.feed.batches; });
  }

  void finish(const std::atomic<bool>& is_done) {
    for (catch_up(); !is_done; catch_up()) host_.pass(SteppedLoop::kStep);
  }

  Profile query() {
    Profile profile;
    std::atomic<bool> is_done = false;
    recorder_->with_window([&](const Window& window) {
      profile = decode_pprof(window.encode_with_open_waits()).value();
      is_done = true;
    });
    finish(is_done);
    return profile;
  }

  Profile rotate(bool succeeds = true) {
    std::atomic<bool> is_done = false;
    recorder_->rotate([&](const Profile&, std::string_view bytes) {
      file_ = bytes;
      is_done = true;
      return succeeds;
    });
    finish(is_done);
    return decode_pprof(file_).value();
  }

  MadeUpHost host_;
  Config config_{.sampling = {.frequency = 100}, .budget = {.memory = uint64_t{4} << 30}};
  std::atomic<size_t> drained_ = 0;
  int fillings_ = 0;
  int jumps_ = 0;
  std::string file_;
  std::unique_ptr<Recorder> recorder_;
};

TEST_F(Recording, AQueryIncludesTheLastMomentAndTakesNothingAway) {
  start();
  host_.pass(1230ms);
  EXPECT_EQ(total(query(), "samples"), 123);
  host_.pass(20ms);
  EXPECT_EQ(total(query(), "samples"), 125);
  EXPECT_EQ(total(rotate(), "samples"), 125);
  EXPECT_EQ(recorder_->statistics().samples, 125U);
}

TEST_F(Recording, AMarkIsConfirmedOnlyOnceTheJournalHasIt) {
  std::promise<void> disk;
  const auto is_writing = std::make_shared<std::atomic<bool>>(false);  // The recorder outlives this body.
  const auto journal = [is_writing, written = disk.get_future().share()](Window& window) {
    if (window.profile().metadata.episodes.empty()) return;
    *is_writing = true;
    written.wait();
  };
  recorder_ = Recorder::start(host_.loop(), config_, {{.window_changed = journal}}, host_.sampler()).value();
  bool is_confirmed = false;
  recorder_->mark("deploy", [&](WallTime) { is_confirmed = true; });
  host_.await([&] { return is_writing->load(); });
  host_.pass(100ms);
  EXPECT_FALSE(is_confirmed);
  disk.set_value();
  host_.await([&] { return is_confirmed; });
}

TEST_F(Recording, WindowsFollowOneAnotherWithoutAGapAndAddUp) {
  start();
  std::vector<Profile> windows;
  for (const auto length : {1500ms, 10ms, 2490ms}) {
    host_.pass(length);
    windows.push_back(rotate());
    EXPECT_EQ(windows.back().duration, length);
    EXPECT_EQ(total(windows.back(), "cpu"), length / 1ns);
  }
  EXPECT_EQ(windows[1].start, windows[0].start + 1500ms);
  EXPECT_EQ(windows[2].start, windows[1].start + 10ms);
  EXPECT_EQ(total(windows, "cpu", {"major"}), 2.8 * kSecond);
  EXPECT_EQ(total(windows, "blocked", {"wait=pipe"}), 4 * kSecond);
}

TEST_F(Recording, AWindowThatCannotBeStoredGoesOn) {
  start();
  pass(1s);
  const Profile refused = rotate(false);
  pass(2s);
  const Profile stored = rotate();
  EXPECT_EQ(stored.start, refused.start);
  EXPECT_EQ(total(stored, "cpu"), 3 * kSecond);
}

TEST_F(Recording, AnOpenWaitGrowsBetweenQueriesAndFillsEveryWindowWithItsStack) {
  start();
  host_.feed.begin_wait(9, {"schedule", "futex_wait", "f1"});
  const std::vector<std::string> hung = {"f1@", "futex_wait@", "tid=9", "wait=lock"};
  pass(2s);
  EXPECT_EQ(total(query(), "blocked", hung), 2 * kSecond);
  pass(1s);
  EXPECT_EQ(total(query(), "blocked", hung), 3 * kSecond);
  EXPECT_EQ(total(rotate(), "blocked", hung), 3 * kSecond);
  pass(40s);  // Into another epoch.
  EXPECT_EQ(total(rotate(), "blocked", hung), 40 * kSecond);
}

TEST_F(Recording, APauseTakesNothingAndIsOneEpisodeInEachWindow) {
  start();
  host_.feed.begin_wait(9, {"futex_wait"});
  pass(1s);
  recorder_->set_mode({.is_paused = true});
  catch_up();
  EXPECT_FALSE(host_.pace);
  EXPECT_EQ(host_.hooks, HookState::kOff);
  host_.feed.open_waits.clear();
  pass(3s);
  const Profile first = rotate();
  pass(2s);
  recorder_->set_mode({});
  pass(1s);
  const Profile second = rotate();

  EXPECT_THAT(first.metadata.episodes, ElementsAre(Episode{EpisodeKind::kPause, first.start + 1s, 3s}));
  EXPECT_THAT(second.metadata.episodes, ElementsAre(Episode{EpisodeKind::kPause, second.start, 2s}));
  EXPECT_EQ(total(first, "blocked", {"tid=9"}), kSecond) << "an open wait is credited as the pause begins";
  EXPECT_EQ(total({first, second}, "cpu"), 2 * kSecond);
  EXPECT_EQ(total({first, second}, "blocked", {"tid=8"}), 2 * kSecond);
}

TEST_F(Recording, TheRateFallsToTheCpuBudgetAndReturnsAndTotalsStayTrue) {
  config_.sampling.frequency = 1000;
  host_.cost_of_a_sample = 50ms;  // Five times the budget of 10 cores.
  start();
  pass(10s);
  EXPECT_THAT(host_.pace->frequency, AllOf(Ge(120U), Le(200U)));
  EXPECT_EQ(recorder_->statistics().limit, "cpu");
  host_.cost_of_a_sample = {};
  pass(15s);
  EXPECT_EQ(host_.pace->frequency, 1000U);
  EXPECT_EQ(recorder_->statistics().limit, "");

  const Profile profile = rotate();
  EXPECT_GT(profile.metadata.rates.size(), 2U);
  EXPECT_NEAR(total(profile, "cpu") / kSecond, 25, 0.05);
  EXPECT_NEAR(total(profile, "cpu", {"major"}) / kSecond, 17.5, 0.1);
}

TEST_F(Recording, HooksThatAlonePassTheBudgetStayAndHealthSaysSo) {
  config_.sampling.counters = {"page_faults"};
  host_.cores_for_switches = 50;
  host_.cost_of_a_sample = 60ms;
  start();
  pass(10s);
  EXPECT_FALSE(host_.pace->tracks_switches);
  EXPECT_THAT(host_.pace->frequency, AllOf(Ge(50U), Le(60U))) << "a third of 10 cores";
  EXPECT_EQ(examine(recorder_->vitals()).at(0).check, "CPU budget");
  const Profile profile = rotate();
  EXPECT_EQ(total(profile, "blocked"), profile.duration / 1ns);
  EXPECT_GE(profile.metadata.lost.at("counter_seconds"), 5U);

  host_.cores_for_switches = 0;
  pass(5s);
  EXPECT_TRUE(host_.pace->tracks_switches);
  EXPECT_THAT(examine(recorder_->vitals()), testing::IsEmpty());
}

TEST(CostMeter, TimeInWhichAScanAndAQueryOverlapIsTheScans) {
  using enum CostMeter::Work;
  std::chrono::nanoseconds used = 100ms;
  CostMeter meter([&] { return used; });
  meter.begin(kQuery);
  used += 1ms;
  meter.begin(kScan);
  used += 2ms;
  meter.end(kScan);
  used += 4ms;
  EXPECT_EQ(meter.spent_on(kQuery, used), 5ms);
  meter.end(kQuery);
  used += 8ms;
  EXPECT_EQ(meter.spent_on(kQuery, used), 5ms);
  EXPECT_EQ(meter.spent_on(kScan, used), 2ms);
}

TEST(Governor, QueriesAreNotPaidForWithTheRate) {
  const auto rate_after = [](bool is_for_queries) {
    Governor governor;
    governor.configure({}, 2);
    Spent spent;
    for (auto now = 0s; now < 10s; ++now) {
      spent.daemon += 300ms;
      if (is_for_queries) spent.queries += 299ms;
      governor.step(std::chrono::steady_clock::time_point(now), spent);
    }
    return governor.pace().frequency;
  };
  EXPECT_EQ(rate_after(true), 99U);
  EXPECT_EQ(rate_after(false), 9U);
}

// At 10 kB a second, with a minute's worth saved up.
class SmallDisk : public Recording {
 protected:
  SmallDisk() {
    config_.sampling.frequency = 2000;
    config_.budget.disk_per_day = 864'000'000;
    config_.storage.rotate = 3s;
    host_.random_frames = 4;
  }
};

TEST_F(SmallDisk, TheRateFallsUntilFilesKeepToTheBudget) {
  start();
  std::vector<Profile> windows;
  for (int i = 0; i < 6; ++i) {
    pass(3s);
    windows.push_back(rotate());
  }
  EXPECT_THAT(file_.size(), AllOf(Ge(15'000U), Le(33'000U)));
  EXPECT_EQ(recorder_->statistics().limit, "disk_per_day");
  EXPECT_EQ(recorder_->statistics().lost["detail"], 0U);
  EXPECT_NEAR(total(windows, "cpu") / kSecond, 18, 0.05);
}

TEST_F(SmallDisk, AWindowThatIsStillTooLargeIsResampledAndSaysSo) {
  config_.budget.disk_per_day = 86'400 * 200;
  start();
  pass(2s);
  const Profile profile = rotate();
  EXPECT_LE(file_.size(), 200U * 62);
  EXPECT_GT(profile.metadata.lost.at("detail"), 1000U);
  EXPECT_EQ(recorder_->statistics().lost["detail"], profile.metadata.lost.at("detail"));
  EXPECT_EQ(episodes_of(profile, EpisodeKind::kResampled).size(), 1U);
  EXPECT_NEAR(total(profile, "cpu") / kSecond, 2, 0.06);
}

TEST_F(SmallDisk, WithoutAdaptiveSamplingNeitherRateNorRowsGiveWay) {
  config_.budget.disk_per_day = 86'400 * 200;
  config_.sampling.adaptive = false;
  host_.cost_of_a_sample = 50ms;
  start();
  pass(5s);
  EXPECT_EQ(host_.pace->frequency, 2000U);
  const Profile profile = rotate();
  EXPECT_GT(file_.size(), 200U * 65);
  EXPECT_FALSE(profile.metadata.lost.contains("detail"));
  EXPECT_EQ(total(profile, "samples"), 10'000);
}

TEST_F(SmallDisk, ABoostOverridesBothBudgets) {
  config_.budget.disk_per_day = 86'400 * 200;
  host_.cost_of_a_sample = 50ms;
  start();
  recorder_->set_mode({.boost = 2500});
  pass(4s);
  const Profile profile = rotate();
  EXPECT_EQ(total(profile, "samples"), 10'000);
  EXPECT_FALSE(profile.metadata.lost.contains("detail"));
  EXPECT_THAT(profile.metadata.episodes, ElementsAre(Episode{EpisodeKind::kBoost, profile.start, 4s}));
}

TEST_F(Recording, AWindowThatFillsItsMemorySaysSoOnceAndBeforeItLosesDetail) {
  config_.sampling = {.frequency = 500, .adaptive = false};
  config_.budget.memory = 96 << 20;
  host_.random_frames = 20;
  start();
  for (int seconds = 0; fillings_ == 0 && seconds < 200; ++seconds) pass(1s);
  recorder_->mark("one more drain");
  const Profile profile = rotate();
  EXPECT_EQ(fillings_, 1);
  EXPECT_FALSE(profile.metadata.lost.contains("detail"));
  for (int seconds = 0; fillings_ == 1 && seconds < 200; ++seconds) pass(1s);
  EXPECT_EQ(fillings_, 2);
}

TEST_F(Recording, LossesAreInTheTotalsAndInOneWindowButIntendedOnesOnlyInTheWindow) {
  start();
  host_.feed.lost[WICK_LOST_TIMER_SKIPPED] = 5;
  host_.unsampled = {{"unsampled_cpu_seconds", 2}};
  host_.feed.lost[WICK_LOST_IDLE_WAITS] = 3;
  recorder_->count_loss("rotations", 1);
  pass(2s);
  EXPECT_EQ(
      rotate().metadata.lost,
      (Losses{
          {"rotations", 1}, {"thinned_idle_waits", 3}, {"timer_skipped", 5}, {"unsampled_cpu_seconds", 2}}));
  host_.feed.lost[WICK_LOST_TIMER_SKIPPED] = 7;
  EXPECT_EQ(rotate().metadata.lost, (Losses{{"timer_skipped", 2}}));
  const Statistics statistics = recorder_->statistics();
  EXPECT_EQ(statistics.lost.at("timer_skipped"), 7U);
  EXPECT_FALSE(statistics.lost.contains("unsampled_cpu_seconds"));
  EXPECT_FALSE(statistics.lost.contains("thinned_idle_waits"));
}

TEST_F(Recording, WhileTheWindowIsStuckSamplesAreDroppedAndCountedButOpenWaitsAreKept) {
  config_.sampling = {.frequency = 1000, .adaptive = false};
  config_.budget.memory = 96 << 20;
  config_.off_cpu.threshold = 1s;
  start();
  host_.on_step = [this] {
    for (int i = 0; i < 10; ++i) host_.feed.add_sample({"major"}, 1ms);
  };
  host_.feed.begin_wait(9, {"futex_wait"});
  std::promise<void> disk;
  std::atomic<bool> is_stuck = false;
  recorder_->with_window([&is_stuck, stalled = disk.get_future().share()](Window&) {
    is_stuck = true;
    stalled.wait();
  });
  host_.await([&] { return is_stuck.load(); });
  host_.pass(40s);
  EXPECT_GT(recorder_->vitals().since_progress, 30s);
  recorder_->with_window([](Window&) {});
  disk.set_value();

  const Profile profile = query();
  EXPECT_GT(profile.metadata.lost.at("backlog"), 20'000U);
  EXPECT_EQ(total(profile, "samples") + profile.metadata.lost.at("backlog"), 40'000U);
  EXPECT_EQ(total(profile, "blocked", {"tid=9"}), 40 * kSecond);
  EXPECT_EQ(recorder_->vitals().since_progress, 0s);
}

TEST_F(Recording, AStepOfTheClockTakesEffectAtTheNextWindow) {
  start();
  host_.feed.control().wall_clock_offset -= 1h / 1ns;  // So the real clock has gone ahead.
  pass(3s);
  EXPECT_EQ(jumps_, 1);
  const Profile before = rotate();
  pass(2s);
  const Profile after = rotate();
  EXPECT_EQ(jumps_, 1);
  EXPECT_EQ(before.duration, 3s);
  EXPECT_EQ(after.duration, 2s);
  EXPECT_LT(std::chrono::abs(after.start - (before.start + 3s + 1h)), 1ms);
  EXPECT_EQ(episodes_of(before, EpisodeKind::kClockStep).size(), 0U);
  EXPECT_EQ(episodes_of(after, EpisodeKind::kClockStep).size(), 1U);
}

TEST_F(Recording, ANewConfigurationAppliesFromItsMomentAndARefusedOneNotAtAll) {
  start();
  host_.pass(500ms);
  config_.labels = {{"release", "v2"}};
  config_.sampling = {.frequency = 200, .counters = std::vector<std::string>{"page_faults"}};
  host_.refusal = Error{"no such counter"};
  EXPECT_FALSE(recorder_->reconfigure(config_));
  host_.pass(200ms);
  host_.refusal.reset();
  ASSERT_TRUE(recorder_->reconfigure(config_));
  host_.feed.add(host_.feed.key(WICK_KIND_CPU), {.counters = {6}});
  host_.pass(100ms);

  const Profile profile = rotate();
  EXPECT_EQ(total(profile, "samples"), 70 + 20);
  EXPECT_EQ(total(profile, "samples", {"release=v2"}), 20);
  EXPECT_EQ(total(profile, "page_faults", {"release=v2"}), 6);
  EXPECT_THAT(profile.metadata.rates, ElementsAre(RateChange{profile.start, 100, 10ms, 50ms},
                                                  RateChange{profile.start + 700ms, 200, 10ms, 50ms}));
}

}  // namespace
}  // namespace wick::test
