#include "cli/push/remainder.h"

#include <gmock/gmock.h>

#include <random>

#include "base/fd.h"
#include "profile/pprof/pprof.h"
#include "profile/store/coarsen.h"
#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using Totals = std::map<std::string, std::vector<int64_t>>;

// Not on a whole minute, so that the merge puts rows of two windows into one.
Profile window_at(int64_t start, std::mt19937& random) {
  Sketch sketch({"cpu", "blocked"}, start, 60);
  for (int i = 0; i < 300; ++i) {
    const int64_t time = start + static_cast<int64_t>(random() % 60);
    const int64_t until = std::min<int64_t>(time + static_cast<int64_t>(random() % 50), start + 60);
    const auto value = static_cast<int64_t>(1 + random() % 1'000'000);
    const std::string stack = fmt::format("main;f{}", random() % 40);
    const std::string labels = fmt::format("comm=p{} time={}", random() % 3, time);
    if (i % 4 == 0) {
      sketch.add(stack, {0, value}, fmt::format("{} until={}", labels, until));
    } else {
      sketch.add(stack, {value, 0}, labels);
    }
  }
  return sketch.profile();
}

// By stack and process, or all as one.
void add_totals(const Profile& profile, bool by_row, Totals& totals) {
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    if (std::ranges::count(profile.values_of(i), 0) == 2) continue;
    const Location& leaf = profile.locations[profile.stacks[profile.samples[i].stack][0]];
    const std::string row = profile.strings[profile.functions[leaf.lines[0].function].name] +
                            describe_labels(profile, {.labels = profile.samples[i].labels});
    std::vector<int64_t>& sums = totals.try_emplace(by_row ? row : "", 2).first->second;
    for (size_t column = 0; column < sums.size(); ++column) sums[column] += profile.values_of(i)[column];
  }
}

// Of six windows, the third and the last two have not been pushed.
void expect_the_unpushed(std::chrono::seconds detail, bool is_resampled) {
  std::mt19937 random(detail.count());
  std::vector<std::pair<StoredProfile, Profile>> pushed;
  Totals unpushed;
  Coarsener coarsener(detail, size_t{32} << 20, [] { return true; });
  for (int i = 0; i < 6; ++i) {
    const Profile window = window_at(7217 + 60 * i, random);
    const StoredProfile file{.start = window.start, .duration = window.duration};
    const std::string bytes = encode_pprof(window);
    ASSERT_TRUE(coarsener.add(file, memory_file(bytes)->get()));
    if (i == 2 || i >= 4) {
      add_totals(window, !is_resampled, unpushed);
    } else {
      pushed.emplace_back(file, decode_pprof(bytes).value());
    }
  }
  const MergedFile merged = std::move(coarsener).finish(is_resampled ? 3000 : SIZE_MAX);
  const Profile whole = decode_pprof(merged.bytes).value();
  ASSERT_EQ(whole.metadata.lost.contains("detail"), is_resampled);

  Remainder remainder(merged.profile, whole);
  for (const auto& [file, window] : pushed) remainder.subtract(file, window);
  const Profile rest = std::move(remainder).finish();
  Totals left;
  add_totals(rest, !is_resampled, left);
  EXPECT_EQ(left, unpushed);
  EXPECT_THAT(rest.values, testing::Each(testing::Ge(0)));
  EXPECT_EQ(rest.start, at(7217 + 120));
  EXPECT_EQ(rest.duration, 4min);
}

TEST(Remainder, HasExactlyTheRowsOfTheOtherWindows) {
  expect_the_unpushed(1min, false);
  expect_the_unpushed(1h, false);
}

TEST(Remainder, HasTheirExactTotalsAfterResampling) {
  expect_the_unpushed(1min, true);
  expect_the_unpushed(1h, true);
}

}  // namespace
}  // namespace wick::test
