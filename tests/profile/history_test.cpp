#include "profile/history.h"

#include <gmock/gmock.h>

#include "profile/pprof/pprof.h"
#include "profile/transform/merge.h"
#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using enum EpisodeKind;
using testing::ElementsAre;

Profile window(int64_t start, std::vector<Episode> episodes = {}) {
  Profile profile = Sketch({"cpu"}, start).add("main", {1}).profile();
  profile.metadata.rates = {{at(start), 99, 10ms}};
  profile.metadata.episodes = std::move(episodes);
  return profile;
}

TEST(History, EveryKindOfEpisodeSurvivesAFile) {
  Profile profile = window(1000, {{kMark, at(1000), {}, " v2 = 1 2\nwick.pause=1 1 \u00e9"}});
  for (const EpisodeKind kind : {kPause, kBoost, kGap, kSuspend, kClockStep, kOffCpuGap, kResampled})
    profile.metadata.episodes.push_back({kind, profile.metadata.episodes.back().start + 1s, 1500ms});
  EXPECT_TRUE(decode_pprof(encode_pprof(profile)).value().metadata == profile.metadata);
}

TEST(History, MergingJoinsAPauseAndRecordsTheTimeThatNoWindowCovers) {
  ProfileMerger merger;
  merger.add(window(1300));
  merger.add(window(1000, {{kPause, at(1050), 10s}}));
  merger.add(window(1060, {{kPause, at(1060), 5s}, {kPause, at(1070), 1s}}));
  const Metadata metadata = std::move(merger).finish().metadata;
  EXPECT_THAT(metadata.episodes, ElementsAre(Episode{kPause, at(1050), 15s}, Episode{kPause, at(1070), 1s},
                                             Episode{kGap, at(1120), 180s}));
  EXPECT_EQ(metadata.rates.size(), 1U);
}

TEST(History, CuttingKeepsWhatLiesInTheRange) {
  Metadata metadata{
      .rates = {{at(0), 1}, {at(5), 2}, {at(15), 3}, {at(25), 4}},
      .episodes = {
          {kPause, at(1), 9s}, {kPause, at(8), 4s}, {kMark, at(9)}, {kMark, at(10)}, {kBoost, at(19), 5s}}};
  cut_history(metadata, at(10), at(20));
  EXPECT_THAT(metadata.rates, ElementsAre(RateChange{at(5), 2}, RateChange{at(15), 3}));
  EXPECT_THAT(metadata.episodes,
              ElementsAre(Episode{kPause, at(10), 2s}, Episode{kMark, at(10)}, Episode{kBoost, at(19), 1s}));
}

TEST(History, ThinningKeepsPausesExact) {
  Metadata metadata{
      .rates = {{at(0), 1}, {at(5), 2}, {at(15), 3}, {at(65), 4}},
      .episodes = {
          {kOffCpuGap, at(1), 2s}, {kPause, at(2), 1s}, {kPause, at(4), 1s}, {kOffCpuGap, at(6), 2s}}};
  thin_history(metadata, 60s);
  EXPECT_THAT(metadata.rates,
              ElementsAre(RateChange{at(0), 1}, RateChange{at(15), 3}, RateChange{at(65), 4}));
  EXPECT_THAT(metadata.episodes, ElementsAre(Episode{kOffCpuGap, at(1), 7s}, Episode{kPause, at(2), 1s},
                                             Episode{kPause, at(4), 1s}));
}

TEST(History, ThinningKeepsTheHighestThresholdAndStallOfEachStretch) {
  Metadata metadata{.rates = {{at(0), 99, 1ms, 50ms},
                              {at(5), 49, 10ms, 80ms},
                              {at(10), 19, 50ms, 50ms},
                              {at(15), 49, 5ms, 50ms},
                              {at(20), 99, 1ms, 50ms},
                              {at(65), 49, 2ms, 50ms},
                              {at(70), 19, 4ms, 50ms}}};
  for (int time = 0; time < 2; ++time) {
    thin_history(metadata, 60s);
    EXPECT_THAT(metadata.rates,
                ElementsAre(RateChange{at(0), 99, 1ms, 50ms}, RateChange{at(5), 49, 50ms, 80ms},
                            RateChange{at(20), 99, 1ms, 50ms}, RateChange{at(70), 19, 4ms, 50ms}));
  }
}

}  // namespace
}  // namespace wick::test
