#include "analysis/reports/top.h"

#include <gmock/gmock.h>

#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Result<TopTable> top_of(const std::vector<Profile>& profiles, const std::string& by,
                        const std::string& metric = "", TopOrder order = TopOrder::kSelf, size_t limit = 0) {
  Top top(metric, by);
  for (const Profile& profile : profiles) WICK_CHECK(top.add(profile));
  return top.table(order, limit);
}

// "name self/total"
std::vector<std::string> rows(const Result<TopTable>& table) {
  std::vector<std::string> lines;
  for (const TopRow& row : table.value().rows)
    lines.push_back(fmt::format("{} {}/{}", row.name, row.self, row.total));
  return lines;
}

Profile example() {
  Sketch sketch;
  sketch.add("main:3;parse:12>next:40", {50}, "comm=app pid=7 thread=io tid=8 time=1001");
  sketch.add("main:3;parse:13", {30}, "comm=app pid=7 thread=app tid=7 time=1001 unit=web");
  sketch.add("main:4;libc!0x40", {20}, "comm=app pid=9 thread=app tid=9 time=1002");
  return sketch.profile();
}

TEST(Top, AnInlinedCallIsAFunctionOfItsOwnAndAnUnnamedAddressIsModulePlusOffset) {
  EXPECT_THAT(rows(top_of({example()}, "function")),
              ElementsAre("next 50/50", "parse 30/80", "libc+0x40 20/20", "main 0/100"));
}

TEST(Top, RecursionCountsOnceEvenThroughInlining) {
  const Profile profile =
      Sketch().add("main;walk;visit>walk>walk;walk", {7}).add("main;walk;visit", {2}).profile();
  EXPECT_THAT(rows(top_of({profile}, "function")), ElementsAre("walk 7/9", "visit 2/9", "main 0/9"));
}

TEST(Top, GroupsByLineInstructionAndModule) {
  EXPECT_THAT(rows(top_of({example()}, "line")),
              ElementsAre("next src/next.c:40 50/50", "parse src/parse.c:13 30/30", "libc+0x40 20/20",
                          "main src/main.c:3 0/80", "parse src/parse.c:12 0/50", "main src/main.c:4 0/20"));
  EXPECT_THAT(rows(top_of({example()}, "instruction", "", TopOrder::kSelf, 2)),
              ElementsAre("app+0x1010 next 50/50", "app+0x1020 parse 30/30"));
  EXPECT_THAT(rows(top_of({example()}, "module")), ElementsAre("app 80/100", "libc 20/20"));
}

TEST(Top, GroupsByProcessThreadAndLabel) {
  EXPECT_THAT(rows(top_of({example()}, "process")), ElementsAre("app (7) 80/80", "app (9) 20/20"));
  EXPECT_THAT(rows(top_of({example()}, "thread")),
              ElementsAre("io (8) 50/50", "app (7) 30/30", "app (9) 20/20"));
  EXPECT_THAT(rows(top_of({example()}, "unit")), ElementsAre("[none] 70/70", "web 30/30"));
  EXPECT_THAT(rows(top_of({example()}, "time")), ElementsAre("1001 80/80", "1002 20/20"));
}

TEST(Top, AnUnknownLabelBringsUpTheKnownOnes) {
  EXPECT_THAT(top_of({example()}, "fucntion")->other_labels,
              ElementsAre("comm", "pid", "thread", "tid", "unit"));
  EXPECT_THAT(top_of({example()}, "unit")->other_labels, ElementsAre());
}

TEST(Top, ALimitCutsTheRowsAndNotTheTotal) {
  const Result<TopTable> table = top_of({example()}, "function", "", TopOrder::kTotal, 2);
  EXPECT_THAT(rows(table), ElementsAre("main 0/100", "parse 30/80"));
  EXPECT_EQ(table->summary.total, 100);
}

TEST(Top, ASampleWithoutAStackStillCounts) {
  EXPECT_THAT(rows(top_of({Sketch().add("", {5}).profile()}, "function")), ElementsAre("[no stack] 5/5"));
}

TEST(Top, SumsAndColumnsMeetByNameAcrossProfiles) {
  const std::vector<Profile> profiles{
      Sketch({"cpu"}).add("f", {1}).profile(),
      Sketch({"blocked", "wakeup", "cpu", "runqueue"}).add("f", {10, 7, 100, 1000}).profile()};
  EXPECT_THAT(rows(top_of(profiles, "function")), ElementsAre("f 101/101"));
  EXPECT_THAT(rows(top_of(profiles, "function", "off_cpu")), ElementsAre("f 1010/1010"));
  EXPECT_THAT(rows(top_of(profiles, "function", "wall")), ElementsAre("f 1111/1111"));
}

TEST(Top, AWallColumnCountsOnlyWhereThereAreNoWaitsToAddUp) {
  const Profile measured = Sketch({"cpu", "wall"}).add("f", {1, 9}).profile();
  const Profile summed = Sketch({"cpu", "blocked", "wall"}).add("f", {1, 2, 0}).profile();
  EXPECT_THAT(rows(top_of({measured}, "function", "wall")), ElementsAre("f 9/9"));
  EXPECT_THAT(rows(top_of({summed}, "function", "wall")), ElementsAre("f 3/3"));
}

TEST(Top, AMissingMetricOrMixedUnitsAreErrors) {
  EXPECT_THAT(top_of({Sketch({"cpu", "blocked"}).profile()}, "function", "cycles").error().fix,
              HasSubstr("blocked, cpu, off_cpu, wall"));
  Profile ticks = example();
  ticks.columns[0].unit = "ticks";
  EXPECT_THAT(top_of({example(), ticks}, "function").error().message, HasSubstr("ticks"));
}

TEST(Top, SummarisesSpanSamplesWholeStacksAndLosses) {
  Sketch first({"cpu", "samples"}, 2000);
  first.add("f", {90, 9}).add("g", {10, 1}, "unwind=no_table").profile().metadata.lost = {{"ring_full", 2},
                                                                                          {"other", 0}};
  Sketch second({"cpu", "samples"}, 1000);
  second.add("f", {100, 5}).profile().metadata.lost = {{"ring_full", 1}};
  const Summary summary = top_of({first.profile(), second.profile()}, "function")->summary;
  EXPECT_EQ(summary.start, at(1000));
  EXPECT_EQ(summary.end, at(2060));
  EXPECT_EQ(summary.total, 200);
  EXPECT_EQ(summary.whole, 190);
  EXPECT_EQ(summary.samples, 15);
  EXPECT_THAT(summary.lost, ElementsAre(testing::Pair("ring_full", 3)));
}

TEST(Top, AnEventsNameFindsItsColumn) {
  const Profile profile = Sketch({"cpu", "page_faults", "LLC_loads"}).add("f", {1, 2, 3}).profile();
  EXPECT_EQ(top_of({profile}, "function", "page-faults").value().metric, "page_faults");
  EXPECT_THAT(rows(top_of({profile}, "function", "llc-loads")), ElementsAre("f 3/3"));
}

TEST(Top, ASumByWaitNamesRunningAndRunnableTime) {
  Sketch sketch({"cpu", "runqueue", "blocked"});
  sketch.add("f", {50, 40, 0}).add("f", {0, 30, 0}, "wait=throttled").add("f", {0, 0, 20}, "wait=disk");
  const Profile profile = sketch.add("f", {0, 0, 10}).profile();
  EXPECT_THAT(
      rows(top_of({profile}, "wait", "wall")),
      ElementsAre("[running] 50/50", "[runqueue] 40/40", "throttled 30/30", "disk 20/20", "[none] 10/10"));
  EXPECT_THAT(rows(top_of({profile}, "waker", "off_cpu")), ElementsAre("[runqueue] 70/70", "[none] 30/30"));
}

TEST(Top, WaitingTimeHasNoRatios) {
  const Profile profile = Sketch({"blocked", "cycles", "instructions"}).add("f", {1, 2, 3}).profile();
  const TopTable table = top_of({profile}, "function").value();
  EXPECT_EQ(table.ratios.value(0), std::nullopt);
  EXPECT_EQ(table.rows.at(0).ratios.value(0), std::nullopt);
}

TEST(Top, ARatioUsesOnlyProfilesThatHaveBothCounters) {
  const Profile both =
      Sketch({"cpu", "cycles", "instructions"}).add("f", {2, 100, 300}).add("g", {1, 300, 300}).profile();
  const TopTable table =
      top_of({both, Sketch({"cpu", "cycles"}).add("f", {1, 5000}).profile()}, "function").value();
  EXPECT_EQ(table.rows.at(0).ratios.value(0), 3.0);
  EXPECT_EQ(table.ratios.value(0), 1.5);
  EXPECT_EQ(table.ratios.value(1), std::nullopt);
}

}  // namespace
}  // namespace wick::test
