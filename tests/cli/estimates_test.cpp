// What the reports say about times within a second, and about what is only an estimate.
#include <nlohmann/json.hpp>

#include "profile/stalls.h"
#include "tests/analysis/made_up_times.h"
#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Estimates : public CommandTest {
 protected:
  Estimates() {
    sketch_.add("run", {1, 10 * kMs, 0}, "ms=1001010-1001020").add("read", {0, 0, 100 * kMs}, "time=1002");
    sketch_.add("sleep", {0, 0, 400 * kMs}, "stall=blocked ms=1000900-1001300");
  }

  std::string text(std::vector<std::string> words) {
    words.push_back(folder_.write("fine.pb.gz", encode_pprof(sketch_.profile())));
    return wick(words).out;
  }

  Sketch sketch_ = window_between(1'000'000, 1'003'000);
};

TEST_F(Estimates, AReportOfWaitsSaysBelowWhichLengthTheyAre) {
  EXPECT_THAT(text({"top"}), AllOf(HasSubstr("nothing lost"), Not(HasSubstr("estimate"))));
  sketch_.profile().metadata.rates.push_back({at(1002), 99, 200ms, 50ms});
  for (const char* const command : {"top", "tree", "flame", "timeline"}) {
    std::vector<std::string> words{command, "--metric", "wall"};
    if (words[0] == "flame") words.insert(words.end(), {"-o", "-"});
    EXPECT_THAT(text(words),
                AllOf(HasSubstr("waits under 50ms are estimates"), Not(HasSubstr("nothing lost"))));
  }
  EXPECT_THAT(text({"top", "--metric", "cpu,blocked", "--until", "@1001.5"}), HasSubstr("waits under 1ms"));
  sketch_.profile().metadata.rates = {{at(1000), 99, 200ms}};
  EXPECT_EQ(json::parse(text({"top", "--metric", "blocked", "--json"}))["waits_estimated_below_ns"],
            200 * kMs);
}

TEST_F(Estimates, ThinnedWaitsAreExplainedAndAreNoLoss) {
  sketch_.profile().metadata.lost = {{"thinned_idle_waits", 9}};
  EXPECT_THAT(text({"top"}),
              AllOf(HasSubstr("# thinned_idle_waits=9: repeated waits"), Not(HasSubstr("lost"))));
  sketch_.profile().metadata.lost = {{"open_waits", 1}};
  EXPECT_THAT(text({"top"}),
              AllOf(HasSubstr("# lost: open_waits=1\n"), HasSubstr("last seconds are missing")));
}

TEST_F(Estimates, ARangeWithinASecondSaysWhatItSharedOut) {
  EXPECT_THAT(text({"top", "--metric", "blocked", "--since", "@1001.2", "--until", "@1002.25"}),
              AllOf(HasSubstr("00:16:41.200+00:00 to 1970-01-01T00:16:42.250+00:00"),
                    HasSubstr("# blocked: 125ms"), HasSubstr("# 25ms (20.0%) is an estimate")));
}

TEST_F(Estimates, ShortStepsPrintTheirMillisecondsAndWhatIsSpread) {
  EXPECT_THAT(text({"timeline", "--step", "20ms"}),
              AllOf(HasSubstr("00:16:41.000+00:00    10.00     0.50      0.00     1.00"),
                    HasSubstr("less well: 100ms blocked\n")));
}

TEST_F(Estimates, AnExportHasOnlyThePartOfAStallThatIsInItsRange) {
  const Profile saved =
      decode_pprof(text({"export", "--since", "@1001.1", "--until", "@1001.2", "-o", "-"})).value();
  ASSERT_EQ(saved.samples.size(), 1);
  EXPECT_EQ(saved.samples[0].stretch(), (TimeSpan{at_ms(1'001'100), at_ms(1'001'200)}));
  EXPECT_EQ(stall_labels(saved, saved.samples[0].labels).value().began, at_ms(1'000'900));
}

TEST_F(Estimates, ARunningStallIsAMetricOfItsOwnAndNoPartOfWall) {
  sketch_ = Sketch({"cpu", "blocked", "overrun"});
  sketch_.add("run", {7, 0, 0}, "ms=1001000-1001010")
      .add("run", {0, 0, 5}, "stall=running ms=1001000-1001100");
  EXPECT_EQ(json::parse(text({"top", "--metric", "overrun", "--json"}))["total"], 5);
  EXPECT_EQ(json::parse(text({"top", "--metric", "wall", "--json"}))["total"], 7);
}

TEST_F(Estimates, WaitsThatWereNotSeenToEndAreExplained) {
  sketch_.profile().metadata.lost = {{"resumes", 2}};
  EXPECT_THAT(text({"top"}), HasSubstr("# lost: resumes=2\n# resumes=2: a few waits were not seen to end"));
}

TEST_F(Estimates, ATimelineOfNothingButWaitsIsNotCalledEmpty) {
  const std::string file = folder_.write("waits.pb.gz", encode_pprof(sketch_.profile()));
  const auto lanes = [&](const std::string& since, const std::string& until) {
    return wick({"timeline", "--by", "thread", "--step", "20ms", "--since", since, "--until", until, file});
  };
  const Outcome waits = lanes("@1001.1", "@1001.2");
  EXPECT_THAT(waits.out, HasSubstr("bbbbb"));
  EXPECT_THAT(waits.err, Not(HasSubstr("nothing was sampled")));
  EXPECT_THAT(lanes("@1001.5", "@1001.6").err, HasSubstr("nothing was sampled"));
}

TEST_F(Estimates, NoParkedLeavesOutTheRunningStallsOfBatchJobs) {
  sketch_ = Sketch({"blocked", "overrun"});
  sketch_.add("compile", {0, 900}, "stall=running parked=yes ms=1001000-1001900")
      .add("handle", {0, 80}, "stall=running parked=no ms=1002000-1002080")
      .add("idle", {7, 0}, "parked=yes time=1001");
  const json answer = json::parse(text({"top", "--metric", "overrun", "--no-parked", "--json"}));
  EXPECT_EQ(answer["total"], 80);
  EXPECT_FALSE(answer.contains("parked_left_out"));
}

}  // namespace
}  // namespace wick::test
