// The test of significance, on seeded draws from workloads whose truth is known.
#include "analysis/reports/diff.h"

#include <gmock/gmock.h>

#include <random>

#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

constexpr int kTries = 40;

struct Recording {
  int64_t frequency = 999;
  int64_t seconds = 20;
  double busy = 1;      // The share of the time for which it runs.
  double runnable = 0;  // And for which it waits for a CPU.
  double planted = 0;   // What `f3` takes on top, as a share of the whole.
};

DiffTable compare_profiles(const Profile& base, const Profile& now, const std::string& metric = "") {
  DiffSide before(metric, "function");
  DiffSide after(metric, "function");
  EXPECT_TRUE(before.add(base) && after.add(now));
  return compare(before, after, {}).value();
}

bool marks_any(const DiffTable& table) { return std::ranges::any_of(table.rows, &DiffRow::is_significant); }

class Diff : public testing::Test {
 protected:
  int64_t draws(double mean) { return std::poisson_distribution<int64_t>(mean)(random_); }

  // A hundred functions with a long tail: the nth takes 1/n of the first one's time.
  Profile record(const Recording& run) {
    constexpr double kHarmonicSum = 5.187;
    const auto ticks = static_cast<double>(run.frequency * run.seconds);
    Sketch sketch({"cpu", "samples", "runqueue"}, 1000, run.seconds);
    for (int n = 1; n <= 100; ++n) {
      const int64_t samples = draws(ticks * run.busy * (1 / (n * kHarmonicSum) + (n == 3 ? run.planted : 0)));
      sketch.add(fmt::format("f{}", n), {samples * 1'000'000'000 / run.frequency, samples, 0});
    }
    return sketch.add("f1", {0, 0, std::llround(run.runnable * 1e9) * run.seconds}).profile();
  }

  int false_alarms(const std::function<Profile(bool is_new)>& make, const std::string& metric = "") {
    int count = 0;
    for (int i = 0; i < kTries; ++i) {
      const Profile base = make(false);
      count += marks_any(compare_profiles(base, make(true), metric)) ? 1 : 0;
    }
    return count;
  }

  std::mt19937_64 random_{1};
};

TEST_F(Diff, TwoRunsOfOneWorkloadAreRarelyMarkedWhateverTheirRatesAndTheirLuck) {
  for (const Recording& other :
       {Recording(), {.frequency = 19, .seconds = 7}, {.busy = 0.85}, {.busy = 0.4, .runnable = 0.6}}) {
    EXPECT_LE(false_alarms([&](bool is_new) { return record(is_new ? other : Recording()); }), kTries / 20);
  }
}

TEST_F(Diff, AFivePercentRegressionIsTheFirstRow) {
  for (Recording slower : {Recording(), {.busy = 1 / 1.05}, {.busy = 0.5 / 1.05, .runnable = 0.5}}) {
    slower.planted = 0.05;
    for (int i = 0; i < 5; ++i) {
      const Profile base = record({});
      const DiffRow first = compare_profiles(base, record(slower)).rows.at(0);
      EXPECT_EQ(first.name, "f3");
      EXPECT_TRUE(first.is_significant && first.delta != 0);
    }
  }
}

TEST_F(Diff, ALoadThatDoublesIsMarkedAndWaitingForACpuAloneIsNot) {
  const Profile base = record({.busy = 0.3});
  EXPECT_TRUE(marks_any(compare_profiles(base, record({.busy = 0.6}))));
  EXPECT_FALSE(marks_any(compare_profiles(base, record({.busy = 0.3, .runnable = 0.5}))));
}

TEST_F(Diff, InARunThatGotLongerAFunctionThatDriftsWithTheMachineIsNoise) {
  const auto run = [](int64_t grows, int64_t steady) {
    Sketch sketch({"cpu", "samples"});
    sketch.profile().metadata.runs = 1;
    return sketch.add("grows", {grows * 1'000'000, grows})
        .add("steady", {steady * 1'000'000, steady})
        .profile();
  };
  const DiffTable table = compare_profiles(run(20'000, 20'000), run(36'000, 18'000));
  EXPECT_TRUE(table.rows.at(0).is_significant);
  EXPECT_FALSE(table.rows.at(1).is_significant);
  EXPECT_TRUE(compare_profiles(run(20'000, 20'000), run(40'000, 10'000)).rows.at(1).is_significant);
}

TEST_F(Diff, SampledWaitsCountAsDrawsOfTheirThreshold) {
  const auto waits = [&](double first_mean) {
    Sketch sketch({"blocked"});
    sketch.profile().metadata.rates = {{at(1000), 99, 500ms}};
    for (int n = 0; n < 30; ++n)
      sketch.add(fmt::format("f{}", n), {draws(n == 0 ? first_mean : 20) * 500'000'000});
    return sketch.profile();
  };
  EXPECT_LE(false_alarms([&](bool) { return waits(20); }), kTries / 20);
  const Profile base = waits(20);
  EXPECT_TRUE(compare_profiles(base, waits(100)).rows.at(0).is_significant);
}

// As Go writes it: an object of 64 bytes is taken once in 8,192, and stands for that many.
TEST_F(Diff, AHeapProfilesScaledCountsAreNotTakenForDraws) {
  const auto heap = [&](double first_mean, int64_t seconds) {
    Sketch sketch({"inuse_objects", "inuse_space"}, 1000, seconds);
    sketch.profile().period = 512 << 10;
    for (int n = 0; n < 30; ++n) {
      const int64_t objects = draws(n == 0 ? first_mean : 20) * 8192;
      sketch.add(fmt::format("f{}", n), {objects, objects * 64});
    }
    return sketch.profile();
  };
  EXPECT_LE(false_alarms([&](bool is_new) { return heap(20, is_new ? 90 : 10); }), kTries / 20);
  const Profile base = heap(20, 0);
  EXPECT_TRUE(compare_profiles(base, heap(100, 0), "inuse_space").rows.at(0).is_significant);
}

TEST_F(Diff, AResampledRowIsOneDrawWhateverItsCountOfSamples) {
  const auto resampled = [&](bool) {
    Sketch sketch({"cpu", "samples"});
    sketch.profile().metadata.episodes = {{EpisodeKind::kResampled, at(1000), 60s}};
    for (int group = 0; group < 100; ++group)
      sketch.add(fmt::format("f{}", random_() % 20), {1'000'000'000, 100}, fmt::format("tid={}", group));
    return sketch.profile();
  };
  EXPECT_LE(false_alarms(resampled), kTries / 20);
}

TEST_F(Diff, ThePrefixLabelAsksForALabelThatIsNamedLikeADetail) {
  DiffSide before("", "label:module");
  DiffSide after("", "label:module");
  ASSERT_TRUE(before.add(Sketch({"cpu"}).add("f", {10}, "module=billing").profile()));
  ASSERT_TRUE(after.add(Sketch({"cpu"}).add("f", {20}, "module=billing").profile()));
  EXPECT_EQ(compare(before, after, {}).value().rows.at(0).name, "billing");
}

TEST_F(Diff, APauseIsNoPartOfTheDuration) {
  Profile paused = record({});
  paused.duration = 50s;
  paused.metadata.episodes = {{EpisodeKind::kPause, at(1010), 30s}};
  EXPECT_EQ(compare_profiles(paused, record({.seconds = 40})).scaling.factor, 2);
}

}  // namespace
}  // namespace wick::test
