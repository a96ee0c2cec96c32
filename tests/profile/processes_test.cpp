// Sizes and exits in a profile that is made smaller.
#include "profile/processes.h"

#include <gmock/gmock.h>

#include "profile/store/time_steps.h"
#include "profile/transform/resample.h"
#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;

// A process that grows by one each second, beside many CPU rows and exits, and is killed.
Sketch leaking_host() {
  Sketch host({"cpu", "rss", "exits"}, 1200, 120);
  for (int64_t second = 1200; second < 1320; ++second) {
    const std::string stretch = fmt::format("ms={}-{}", 1000 * second, 1000 * second + 1000);
    host.add("", {0, second - 1199, 0}, "pid=7 started_us=1 " + stretch);
    host.add("", {0, 0, 1}, fmt::format("pid={} started_us=1 exit_code=1 {}", second, stretch));
    for (int i = 0; i < 10; ++i)
      host.add(fmt::format("main;f{}", i), {1, 0, 0}, fmt::format("pid=8 time={}", second));
  }
  host.add("", {0, 0, 1}, "pid=7 started_us=1 signal=9 oom=yes ms=1319999-1320000");
  return host;
}

TEST(ProcessRows, ResamplingKeepsThePeakTheKillAndTheNumberOfExits) {
  const Profile small = resample(leaking_host().profile(), 100, 1);
  EXPECT_LE(small.samples.size(), 100U);
  int64_t exits = 0;
  for (size_t i = 0; i < small.samples.size(); ++i) exits += small.values_of(i)[2];
  EXPECT_EQ(exits, 121);
  EXPECT_THAT(describe(small, true), Contains(HasSubstr("ms=1319999-1320000 oom=yes pid=7 signal=9")));
  std::chrono::nanoseconds covered{};
  for (const GaugeRow& row : gauge_rows(small)) {
    covered += row.sample.stretch().length();
    EXPECT_EQ(at(1200 + row.value), row.sample.stretch().last);
  }
  EXPECT_EQ(covered, 120s);
}

TEST(ProcessRows, InAWindowThatWasCutOffTheLastSizesGoOn) {
  Sketch host({"rss", "exits"}, 1200, 30);
  host.add("", {1, 0}, "pid=7 ms=1200000-1201000").add("", {2, 0}, "pid=7 ms=1205000-1206000");
  host.add("", {3, 0}, "pid=8 ms=1200000-1209000").add("", {0, 1}, "pid=8 started_us=1 ms=1209000-1209001");
  extend_gauges(host.profile());
  std::vector<WallTime> ends;
  for (const GaugeRow& row : gauge_rows(host.profile())) ends.push_back(row.sample.stretch().last);
  EXPECT_THAT(ends, testing::ElementsAre(at(1201), at(1230), at(1209)));
}

TEST(ProcessRows, MergingLeavesEachMinutesHighestSizeAndEachExitsTime) {
  Profile merged = leaking_host().profile();
  widen_times(merged, 60s);
  join_gauges(merged, 60s);
  EXPECT_THAT(gauge_rows(merged), testing::ElementsAre(testing::Field(&GaugeRow::value, 60),
                                                       testing::Field(&GaugeRow::value, 120)));
  EXPECT_THAT(describe(merged, true), Contains(HasSubstr("ms=1319999-1320000 oom=yes")));
}

}  // namespace
}  // namespace wick::test
