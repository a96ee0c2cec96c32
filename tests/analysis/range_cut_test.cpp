#include "analysis/query/range_cut.h"

#include <gmock/gmock.h>

#include "analysis/reports/report.h"
#include "tests/analysis/made_up_times.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

Query between(int64_t since_ms, int64_t until_ms) { return {.range = {at_ms(since_ms), at_ms(until_ms)}}; }

Profile cut(Sketch& sketch, int64_t since_ms, int64_t until_ms) {
  return select({sketch.profile()}, between(since_ms, until_ms)).at(0);
}

TEST(RangeCut, AStallKeepsItsTimesAndTheValueOfItsPart) {
  Sketch sketch = window_between(1'000'000, 1'010'000);
  sketch.add("f", {0, 0, 400 * kMs}, "stall=blocked ms=1001900-1002300");
  EXPECT_THAT(describe(cut(sketch, 1'002'000, 1'002'050)),
              ElementsAre("f [0, 0, 50000000] ms=1001900-1002300 stall=blocked"));
  EXPECT_THAT(describe(cut(sketch, 1'002'300, 1'003'000)), ElementsAre());
}

TEST(RangeCut, AStallThatIsSavedIsCutLikeOneAtTheEndOfAWindow) {
  Sketch sketch = window_between(1'000'000, 1'010'000);
  sketch.add("f", {0, 0, 400 * kMs}, "stall=blocked ms=1001900-1002300");
  Profile saved = cut(sketch, 1'002'000, 1'002'050);
  cut_stalls(between(1'002'000, 1'002'050).range, saved);
  EXPECT_THAT(
      describe(saved),
      ElementsAre("f [0, 0, 50000000] began_us=1001900000 ms=1002000-1002050 ongoing=yes stall=blocked"));
}

TEST(RangeCut, AWindowThatOnlyReachesIntoTheRangeAddsNoTimeAndNoLosses) {
  Sketch sketch = window_between(1'000'020, 1'010'000);
  sketch.add("f", {0, 0, 100 * kMs}, "stall=blocked ms=999980-1000080");
  sketch.profile().metadata.lost["stacks"] = 3;
  const Profile profile = cut(sketch, 990'000, 1'000'000);
  EXPECT_THAT(profile.values, ElementsAre(0, 0, 20 * kMs));
  EXPECT_EQ(profile.start, at(1000));
  EXPECT_EQ(profile.duration, 0s);
  EXPECT_THAT(profile.metadata.lost, ElementsAre());
  EXPECT_EQ(profile.metadata.rates.size(), 1);
}

TEST(RangeCut, EachSecondThatIsCutBecomesARowWithoutAFineTime) {
  Sketch sketch = window_between(1'000'000, 1'010'000);
  sketch.add("f", {0, 0, 10'000}, "time=1000 until=1010");
  EXPECT_THAT(describe(cut(sketch, 1'002'750, 1'005'500)),
              ElementsAre("f [0, 0, 2000] time=1003 until=1005", "f [0, 0, 250] time=1002 until=1003",
                          "f [0, 0, 500] time=1005 until=1006"));
}

TEST(RangeCut, TheFirstSecondOfAWindowLiesAfterItsStart) {
  Sketch sketch = window_between(1'000'600, 1'010'000);
  sketch.add("f", {0, 0, 400}, "time=1000");
  EXPECT_THAT(cut(sketch, 1'000'000, 1'000'700).values, ElementsAre(0, 0, 100));
  EXPECT_THAT(select({sketch.profile()}, between(1'000'000, 1'000'600)), ElementsAre());
}

TEST(RangeCut, SingleSamplesAreSharedOutFairly) {
  Sketch sketch = window_between(1'000'000, 1'010'000);
  for (int i = 0; i < 100; ++i) sketch.add("f", {1, 10 * kMs, 0}, fmt::format("tid={} time=1001", i));
  const std::vector<int64_t> sums = column_sums({cut(sketch, 1'001'200, 1'001'500)});
  EXPECT_NEAR(sums[0], 30, 2);
  EXPECT_EQ(sums[1], 300 * kMs);
}

TEST(RangeCut, ALevelIsNotDividedWithinItsSecond) {
  Sketch sketch({"inuse_space", "alloc_space"});
  sketch.add("f", {1000, 1000}, "time=1001");
  EXPECT_THAT(cut(sketch, 1'001'200, 1'001'500).values, ElementsAre(1000, 300));
  EXPECT_THAT(cut(sketch, 1'002'000, 1'002'500).values, ElementsAre());
}

TEST(RangeCut, TheHeaderSaysHowMuchIsAnEstimate) {
  Sketch sketch = window_between(1'000'000, 1'010'000);
  sketch.add("f", {0, 0, 10'000}, "time=1000 until=1010")
      .add("g", {0, 0, 7}, "stall=blocked ms=1002800-1002900");
  const auto spread = [&](int64_t since_ms, int64_t until_ms) {
    ReportHeader header{.metric = "blocked", .omissions = {.range = between(since_ms, until_ms).range}};
    const Profile profile = cut(sketch, since_ms, until_ms);
    std::vector<int64_t> weights(profile.samples.size());
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = profile.values_of(i)[2];
    header.summary.add(profile, weights);
    return header.spread();
  };
  EXPECT_EQ(spread(1'002'750, 1'005'500), 750);
  EXPECT_EQ(spread(1'002'750, 1'002'950), 200);
  EXPECT_EQ(spread(1'002'000, 1'002'950), 950);
  EXPECT_EQ(spread(1'002'000, 1'005'000), 0);
}

TEST(RangeCut, AdjacentRangesAddUpExactly) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    std::mt19937_64 random(seed);
    const std::vector<Profile> windows = random_windows(random);
    std::vector<Profile> parts;
    for (WallTime since = at(999); since < at(1020);) {
      WallTime until = since + std::chrono::nanoseconds(1 + random() % (3000 * kMs));
      if (random() % 3 == 0) until = std::chrono::ceil<std::chrono::seconds>(until);
      for (Profile& part : select(windows, {.range = {since, until}})) {
        EXPECT_THAT(part.values, testing::Each(testing::Ge(0)));
        parts.push_back(std::move(part));
      }
      since = until;
    }
    EXPECT_EQ(column_sums(parts), column_sums(windows)) << seed;
  }
}

TEST(RangeCut, AStallHasAKnownKindAndAFineTime) {
  Sketch sketch;
  for (const char* const labels : {"stall=running ms=1001000-1001100", "stall=x ms=1001000-1001010",
                                   "stall=blocked time=1001", "ms=1001000-1001010"})
    sketch.add("f", {1}, labels);
  const StallRows stalls(sketch.profile());
  std::vector<bool> found;
  for (const Sample& row : sketch.profile().samples) found.push_back(stalls.has(row));
  EXPECT_THAT(found, ElementsAre(true, false, false, false));
}

}  // namespace
}  // namespace wick::test
