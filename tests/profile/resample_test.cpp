#include "profile/transform/resample.h"

#include <gmock/gmock.h>

#include <random>

#include "profile/pprof/pprof.h"
#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

// Light rows under `major` and `minor`, some waits that dwarf them, and one heavy row.
Profile busy_profile(int rows, unsigned seed) {
  std::mt19937 random(seed);
  Sketch sketch({"cpu", "samples", "blocked"});
  for (int i = 0; i < rows; ++i) {
    const std::string stack =
        fmt::format("main;{};f{};g{}", i % 10 < 7 ? "major" : "minor", random() % 50, i);
    const std::string labels = fmt::format("comm=app time={}", 1020 + random() % 60);
    sketch.add(stack, {static_cast<int64_t>(1000 + random() % 100), 1, 0}, labels);
    if (i % 20 == 0)
      sketch.add(stack + ";wait", {0, 0, static_cast<int64_t>(random() % 1'000'000'000)}, labels);
  }
  return sketch.add("main;hot", {500'000, 500, 0}, "comm=app time=1020").profile();
}

int64_t total(const Profile& profile, size_t column, const std::string& function = "main") {
  int64_t sum = 0;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    for (const LocationId id : profile.stacks[profile.samples[i].stack]) {
      const Function& called = profile.functions[profile.locations[id].lines[0].function];
      if (profile.strings[called.name] == function) sum += profile.values_of(i)[column];
    }
  }
  return sum;
}

TEST(Resample, KeepsEveryTotalTheHeavyRowsAndTheShareOfEachSubtree) {
  const Profile full = busy_profile(3000, 1);
  for (const size_t rows : {150, 400, 2500}) {
    const Profile small = resample(full, rows, rows);
    EXPECT_LE(small.samples.size(), rows);
    EXPECT_GE(small.samples.size(), rows * 9 / 10);
    EXPECT_LT(small.locations.size(), full.locations.size());
    for (size_t column = 0; column < 3; ++column) EXPECT_EQ(total(small, column), total(full, column));
    EXPECT_EQ(total(small, 0, "hot"), 500'000);
    EXPECT_NEAR(total(small, 0, "major"), total(full, 0, "major"), total(full, 0) / 50.0);
    EXPECT_EQ(small.metadata.lost.at("detail"), full.samples.size() - small.samples.size());
    EXPECT_THAT(small.metadata.episodes,
                testing::ElementsAre(Episode{EpisodeKind::kResampled, full.start, full.duration}));
  }
}

TEST(Resample, ARowThatIsMostlyLeftOutIsRightOnAverage) {
  Sketch sketch;
  for (int i = 1; i <= 20; ++i) sketch.add(fmt::format("main;f{}", i), {10 * i});
  double sum = 0;
  constexpr int kTries = 3000;
  for (int seed = 0; seed < kTries; ++seed) sum += total(resample(sketch.profile(), 3, seed), 0, "f7");
  EXPECT_NEAR(sum / kTries, 70, 12);  // Three standard errors.
}

TEST(Resample, ARowWithLittleTimeButMostOfACounterStays) {
  Sketch sketch({"cpu", "cycles"});
  for (int i = 0; i < 1000; ++i) sketch.add(fmt::format("main;f{}", i), {10, i == 500 ? 5000 : 1});
  EXPECT_EQ(total(resample(sketch.profile(), 20, 1), 1, "f500"), 5000);
}

TEST(Resample, EachMinuteKeepsItsTotal) {
  Sketch sketch;
  for (int i = 0; i < 2000; ++i)
    sketch.add(fmt::format("main;f{}", i), {1}, i % 4 == 0 ? "time=1200" : "time=1260");
  const Profile small = resample(sketch.profile(), 100, 1);
  int64_t first = 0;
  for (size_t i = 0; i < small.samples.size(); ++i)
    first += small.samples[i].time == unix_second(1200) ? small.values[i] : 0;
  EXPECT_NEAR(first, 500, 20);
}

TEST(Resample, LeavesAProfileThatFitsAsItIs) {
  const Profile full = busy_profile(200, 2);
  const Profile same = resample(full, full.samples.size(), 1);
  EXPECT_EQ(describe(same, true), describe(full, true));
  EXPECT_TRUE(same.metadata == full.metadata);
}

TEST(Resample, EncodingFitsTheBytesAndUsesMostOfThem) {
  const Profile full = busy_profile(3000, 3);
  const size_t size = encode_pprof(full).size();
  EXPECT_EQ(encode_within(full, size, 1).rows_folded, 0U);
  const Fitted fitted = encode_within(full, size / 4, 1);
  EXPECT_EQ(fitted.full_size, size);
  EXPECT_LE(fitted.bytes.size(), size / 4);
  EXPECT_GT(fitted.bytes.size(), size / 6);
  EXPECT_EQ(total(decode_pprof(fitted.bytes).value(), 0), total(full, 0));
  EXPECT_GE(decode_pprof(encode_within(full, 1, 1).bytes).value().samples.size(), 90U);
}

}  // namespace
}  // namespace wick::test
