#include "profile/noise.h"

#include <gmock/gmock.h>

#include <numeric>

#include "profile/metric.h"
#include "tests/analysis/made_up_times.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

double variance_of(const Profile& profile, const std::string& metric) {
  const std::vector<double> each = sampling_variances(profile, metric, Metric(metric).weigh(profile).value());
  return std::reduce(each.begin(), each.end());
}

TEST(Noise, SamplesInSlotsAreAsNoisyAsTheirSumForASecond) {
  Sketch slots = window_between(1'000'000, 1'001'000);
  for (int64_t slot = 1'000'000; slot < 1'001'000; slot += 10)
    slots.add("f", {1, 10 * kMs, 0}, fmt::format("ms={}-{}", slot, slot + 10));
  Sketch second = window_between(1'000'000, 1'001'000);
  second.add("f", {100, 1000 * kMs, 0}, "time=1000");
  for (const char* const metric : {"cpu", "samples", "wall"})
    EXPECT_DOUBLE_EQ(variance_of(slots.profile(), metric), variance_of(second.profile(), metric)) << metric;
}

TEST(Noise, SamplesThatKeptTheirSlotsDoNotHideThatOthersWereResampled) {
  Sketch sketch = window_between(1'000'000, 1'001'000);
  sketch.profile().metadata.episodes = {{EpisodeKind::kResampled, at(1000), 1s}};
  sketch.add("drawn", {50, 500, 0}, "time=1000");
  for (int64_t slot = 1'000'000; slot < 1'001'000; slot += 10)
    sketch.add("f", {1, 10, 0}, fmt::format("ms={}-{}", slot, slot + 10));
  EXPECT_DOUBLE_EQ(variance_of(sketch.profile(), "cpu"), 500 * 500 + 100 * 10 * 10);
}

TEST(Noise, ADrawOfAWaitIsNoLongerThanAStall) {
  Sketch sketch = window_between(1'000'000, 1'003'000);
  sketch.add("f", {0, 0, 2000 * kMs}, "stall=blocked ms=1000000-1002000");
  sketch.profile().metadata.rates[0].threshold = 1s;
  EXPECT_DOUBLE_EQ(variance_of(sketch.profile(), "blocked"), 2000.0 * kMs * 50 * kMs);
}

}  // namespace
}  // namespace wick::test
