#include "profile/profile_builder.h"

#include <gmock/gmock.h>

#include "profile/transform/merge.h"
#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(ProfileBuilder, EqualSamplesAddUpWhateverTheOrderOfTheirLabels) {
  Sketch sketch({"cpu", "blocked"});
  sketch.add("main;f", {1, 2}, "comm=a pid=1 time=5").add("main;f", {10, 20}, "pid=1 comm=a time=5");
  sketch.add("main;f", {3, 4}, "comm=a pid=1 time=6");
  EXPECT_THAT(describe(sketch.profile()),
              ElementsAre("main;f [11, 22] comm=a pid=1 time=5", "main;f [3, 4] comm=a pid=1 time=6"));
  EXPECT_EQ(sketch.profile().stacks.size(), 1);
  EXPECT_EQ(sketch.profile().label_sets.size(), 1);
}

TEST(ProfileBuilder, RepairsBytesThatAreNotUtf8) {
  ProfileBuilder builder({Column{"cpu", "nanoseconds"}});
  EXPECT_EQ(builder.string(""), 0);
  const StringId cut_short = builder.string("caf\xc3");
  EXPECT_EQ(builder.profile().strings[cut_short], "caf\uFFFD");
  EXPECT_EQ(builder.string("caf\xff"), cut_short);
  EXPECT_NE(builder.string("caf\u00e9"), cut_short);
}

TEST(ProfileBuilder, SumsStopAtTheLargestValue) {
  EXPECT_THAT(Sketch().add("f", {INT64_MAX}).add("f", {5}).profile().values, ElementsAre(INT64_MAX));
}

TEST(ProfileBuilder, KeepsItsIdsAndCountsItsMemoryAcrossAMove) {
  ProfileBuilder first({Column{"cpu", "nanoseconds"}});
  const std::string text(100000, 'x');
  const StringId id = first.string(text);
  ProfileBuilder second = std::move(first);
  EXPECT_EQ(second.string(text), id);
  EXPECT_THAT(second.memory_bytes(), testing::AllOf(testing::Gt(100000), testing::Lt(110000)));
}

TEST(ProfileMerger, MatchesColumnsByNameAndUnit) {
  Sketch other_unit({"cpu"});
  other_unit.add("main;f", {7}).profile().columns[0].unit = "ticks";
  ProfileMerger merger;
  merger.add(Sketch({"cpu", "blocked"}).add("main;f", {1, 2}).add("main;g", {3, 4}, "comm=a").profile());
  merger.add(Sketch({"cycles", "cpu"}).add("main;f", {50, 10}).profile());
  merger.add(other_unit.profile());
  const Profile sum = std::move(merger).finish();
  EXPECT_THAT(sum.columns, ElementsAre(Column{"cpu", "nanoseconds"}, Column{"blocked", "nanoseconds"},
                                       Column{"cycles", "count"}, Column{"cpu", "ticks"}));
  EXPECT_EQ(sum.default_column, "cpu");
  EXPECT_THAT(describe(sum), ElementsAre("main;f [11, 2, 50, 7]", "main;g [3, 4, 0, 0] comm=a"));
}

TEST(ProfileMerger, SpansItsInputsAndJoinsTheirMetadata) {
  Sketch late({"cpu"}, 2000);
  late.profile().metadata = {"b", "6.1", "", {{at(2000), 99}, {at(2030), 49}}, {{"ring_full", 2}}};
  Sketch early({"cpu"}, 1000);
  early.profile().metadata = {"a", "6.1", "", {{at(1000), 99}}, {{"ring_full", 3}, {"map_full", 1}}};
  ProfileMerger merger;
  merger.add(late.profile());
  merger.add(Sketch({"cpu"}, 0).profile());
  merger.add(early.profile());
  const Profile sum = std::move(merger).finish();
  EXPECT_EQ(sum.start, at(1000));
  EXPECT_EQ(sum.duration, 1060s);
  EXPECT_EQ(sum.metadata, (Metadata{"a, b",
                                    "6.1",
                                    "",
                                    {{at(1000), 99}, {at(2030), 49}},
                                    {{"ring_full", 5}, {"map_full", 1}},
                                    {{EpisodeKind::kGap, at(1060), 940s}}}));
}

}  // namespace
}  // namespace wick::test
