#include "analysis/query/latest_levels.h"

#include <gmock/gmock.h>

#include "profile/store/time_steps.h"
#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

// The steps of the daemon's merging, and then of `push`.
TEST(LatestLevels, TwoSnapshotsInOneMinuteStayApartWhenItIsMerged) {
  Sketch sketch({"cpu", "inuse_space"}, 1200);
  sketch.add("leak", {0, 20}, "pid=7 time=1210").add("leak", {0, 50}, "pid=7 time=1240");
  Profile& profile = sketch.add("work", {5, 0}, "pid=7 time=1210").profile();
  clamp_times(profile, {.start = profile.start, .duration = profile.duration});
  widen_times(profile, std::chrono::minutes(1));
  EXPECT_THAT(describe(with_latest_levels(profile)),
              testing::UnorderedElementsAre("leak [0, 50] pid=7 time=1240",
                                            "work [5, 0] pid=7 time=1200 until=1260"));
}

}  // namespace
}  // namespace wick::test
