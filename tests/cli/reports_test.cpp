// tree, butterfly, timeline and flame, on profiles whose right answers are known.
#include <nlohmann/json.hpp>

#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

class Reports : public CommandTest {
 protected:
  [[nodiscard]] std::string text(Words arguments, const Profile& profile = example()) const {
    arguments.emplace_back("-");
    const Outcome outcome = wick(arguments, encode_pprof(profile));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  [[nodiscard]] json fields(Words arguments, const Profile& profile = example()) const {
    arguments.emplace_back("--json");
    return json::parse(text(arguments, profile));
  }

  // Six seconds in which a thread runs, is paused for two, then waits for a CPU at a lower rate.
  static Profile eventful() {
    Sketch sketch({"cpu", "runqueue", "blocked"}, 1000, 6);
    sketch.add("work", {1'000'000'000, 0, 0}, "thread=a tid=1 time=1000");
    sketch.add("work", {250'000'000, 0, 750'000'000}, "thread=a tid=1 time=1001");
    sketch.add("work", {250'000'000, 750'000'000, 0}, "thread=a tid=1 time=1004");
    sketch.add("idle", {0, 0, 2'000'000'000}, "thread=b tid=2 time=1004 until=1006");
    Metadata& metadata = sketch.profile().metadata;
    metadata.rates = {{at(1000), 99}, {at(1001), 99, 1s}, {at(1005), 49}};
    metadata.episodes = {{EpisodeKind::kMark, at(1001), 0s, "deploy"}, {EpisodeKind::kPause, at(1002), 2s}};
    return sketch.profile();
  }
};

TEST_F(Reports, AllHaveTheHeaderOfTop) {
  const std::string top = text({"top"});
  const json top_fields = fields({"top"});
  for (const Words& report : {Words{"tree"}, {"butterfly", "main"}, {"timeline"}})
    EXPECT_THAT(text(report), testing::StartsWith(top.substr(0, top.find("# SELF"))));
  const std::string out = folder_ / "out";
  for (const Words& report :
       {Words{"tree"}, {"butterfly", "main"}, {"timeline"}, {"flame", "-o", out}, {"export", "-o", out}}) {
    const json own = fields(report);
    for (const char* const key : {"start_ns", "duration_ns", "total", "samples", "lost"})
      EXPECT_EQ(own.at(key), top_fields.at(key)) << report[0];
  }
}

TEST_F(Reports, TreeStartsAtEachProcessOrAtEachLeaf) {
  EXPECT_THAT(text({"tree"}), EndsWith("# TOTAL(ms)  TOTAL%  SELF(ms)  SELF%  CALLS\n"
                                       "     800.00    80.0      0.00    0.0  app (process)\n"
                                       "     800.00    80.0      0.00    0.0    main\n"
                                       "     800.00    80.0    300.00   30.0      parse\n"
                                       "     500.00    50.0    500.00   50.0        next (inlined)\n"
                                       "     200.00    20.0      0.00    0.0  db (process)\n"
                                       "     200.00    20.0    200.00   20.0    libc+0x40\n"));
  EXPECT_THAT(text({"tree", "--bottom-up", "--min", "40"}),
              EndsWith("# cut: 5 calls under 40% (--min)\n"
                       "# SELF(ms)  SELF%  CALLED FROM\n"
                       "    500.00   50.0  next (inlined)\n"
                       "    500.00   50.0    parse\n"
                       "    500.00   50.0      main\n"
                       "    500.00   50.0        app (process)\n"
                       "    500.00   50.0  [cut]\n"));
}

TEST_F(Reports, TreeAccountsForWhatItCuts) {
  const json tree = fields({"tree", "--depth", "3", "--min", "25%"});
  EXPECT_EQ(tree["rows"].at(2), json::parse(R"({"name": "parse", "kind": "native", "depth": 3,
                                  "self": 300000000, "total": 800000000, "cut": 500000000})"));
  EXPECT_EQ(tree["rows"].size(), 3);
  EXPECT_EQ(tree["cut"], 200'000'000);
  EXPECT_EQ(tree["cut_calls"], 3);
}

TEST_F(Reports, ADeepStackGivesShortLines) {
  const Profile deep = Sketch().add(absl::StrJoin(Words(5000, "f"), ";"), {1}).profile();
  const std::string tree = text({"tree"}, deep);
  EXPECT_THAT(tree, EndsWith(" [5000] f\n"));
  EXPECT_LT(tree.size(), 5000 * 150);
}

TEST_F(Reports, ButterflyCountsEachCallOnceInAStack) {
  Sketch sketch({"cycles"});
  sketch.add("main;walk;visit;walk;visit", {6}).add("main;walk;walk", {3}).add("run>walk;visit", {1});
  EXPECT_THAT(text({"butterfly", "walk"}, sketch.add("main", {10}).profile()),
              EndsWith("# AMOUNT  ALL%  SHARE%       ROLE  FUNCTION\n"
                       "       9  45.0    90.0     caller    main\n"
                       "       6  30.0    60.0     caller    visit\n"
                       "       1   5.0    10.0     caller    run (inlined)\n"
                       "      10  50.0   100.0      total  walk\n"
                       "       3  15.0    30.0       self  walk\n"
                       "       3  15.0    30.0  recursive  walk\n"
                       "       7  35.0    70.0     callee    visit\n"));
  EXPECT_THAT(text({"butterfly", "-n", "1", "walk"}, sketch.profile()), HasSubstr("showing 2 of 4 rows"));
}

TEST_F(Reports, AnUnknownFunctionSuggestsNearNames) {
  const Outcome outcome = wick({"butterfly", "prase", file_});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, EndsWith("did you mean:\n    parse\n"));
}

TEST_F(Reports, TimelineShowsStatesPausesMarksAndRates) {
  EXPECT_THAT(
      text({"timeline"}, eventful()),
      EndsWith(
          "#                    TIME  CPU(ms)  RUNNING  RUNNABLE  BLOCKED  HZ                 GRAPH  NOTES\n"
          "1970-01-01T00:16:40+00:00  1000.00     1.00      0.00     0.00  99  ********************\n"
          "1970-01-01T00:16:41+00:00   250.00     0.25      0.00     0.75  99  *****...............  "
          "mark: deploy\n"
          "1970-01-01T00:16:42+00:00     0.00        -         -        -   -  ....................  paused\n"
          "1970-01-01T00:16:43+00:00     0.00        -         -        -   -  ....................  paused\n"
          "1970-01-01T00:16:44+00:00   250.00     0.25      0.75     1.00  99  *****...............\n"
          "1970-01-01T00:16:45+00:00     0.00     0.00      0.00     1.00  49  ....................  "
          "rate 99 to 49 Hz\n"));
  EXPECT_THAT(text({"timeline", "--by", "thread"}, eventful()), EndsWith("# CPU(ms)  -MPP-~  THREAD\n"
                                                                         "  1500.00  Rr..Q.  a (1)\n"
                                                                         "     0.00  ....bb  b (2)\n"));
}

TEST_F(Reports, TimelineWidensItsStepsOverAGapAndLosesNothing) {
  Profile later = example(4000);
  later.metadata.rates = {{at(4000), 99}};
  const std::string path = folder_.write("later.pb.gz", encode_pprof(later));
  const json timeline = fields({"timeline", "--metric", "wall", path}, eventful());
  EXPECT_EQ(timeline["step_ns"], 60'000'000'000);
  std::vector<int64_t> values;
  for (const json& row : timeline["rows"]) {
    if (row["recorded_ns"] != 0) values.push_back(row["value"]);
  }
  // The wait from 4010 to 4040 crosses the minute that starts at 4020.
  EXPECT_THAT(values, testing::ElementsAre(5'000'000'000, 11'000'000'000, 20'000'000'000));
  EXPECT_THAT(text({"timeline", path}, eventful()), HasSubstr("  not recorded\n"));
  const std::string far = folder_.write("far.pb.gz", encode_pprof(example(900'000)));
  EXPECT_THAT(wick({"timeline", "--step", "1s", file_, far}).err, HasSubstr("longer --step"));
}

TEST_F(Reports, TimelineIsNoFinerThanAMergedFileUnlessTold) {
  const Profile merged = Sketch({"cpu"}, 600, 120).add("f", {1001}, "time=660 until=720").profile();
  EXPECT_EQ(fields({"timeline"}, merged)["step_ns"], 60'000'000'000);
  const json rows = fields({"timeline", "--step", "30s"}, merged)["rows"];
  EXPECT_EQ(rows.at(2)["value"], 500);
  EXPECT_EQ(rows.at(3)["value"], 501);
  EXPECT_EQ(rows.at(3)["spread"], true);
  EXPECT_THAT(text({"timeline"}, Sketch({"cycles"}, 0).add("f", {7}).profile()), HasSubstr("not shown: 7"));
}

TEST_F(Reports, OnATerminalALongNameIsFoldedToFitAndInAPipeItIsWhole) {
  const std::string name = "shop::Table<" + std::string(100, 'T') + ">::find";
  Profile profile = Sketch().add("main;f", {5}).profile();
  std::ranges::replace(profile.strings, std::string("f"), name);
  const std::string file = folder_.write("long.pb.gz", encode_pprof(profile));
  for (const std::string report : {"top", "tree", "butterfly main"}) {
    const std::string command = fmt::format("{} {} {}", program_, report, file);
    EXPECT_THAT(run({"script", "-qec", "stty cols 80; " + command, "/dev/null"}).out,
                AllOf(HasSubstr("shop::Table<…>::find"), HasSubstr("names are shortened")));
    EXPECT_THAT(run({"sh", "-c", command}).out, AllOf(HasSubstr(name), Not(HasSubstr("shortened"))));
  }
}

// Python's XML parser is the judge of what is text.
TEST_F(Reports, AFlameGraphIsWellFormedAndNamesStayText) {
  const std::string name = "</text><script>alert(\"&\")</script>]]>\x01\uFFFF";
  Sketch sketch;
  sketch.add("main;parse>next", {3}, "comm=" + name).add("main;[kernel]!read", {1}, "comm=" + name);
  const Outcome parsed = run({"python3", "-c", R"py(
import sys, xml.etree.ElementTree as tree
svg = tree.parse(sys.stdin.buffer)
print(len(svg.findall(".//{*}script")))
for box in svg.find("*[@id='boxes']"):
    colour = bytes.fromhex(box.find("{*}rect").get("fill")[1:])
    print(box.get("x"), box.get("width"), "rgb"[colour.index(max(colour))], ascii(box.find("{*}text").text))
)py"},
                             text({"flame", "-o", "-"}, sketch.profile()));
  EXPECT_EQ(parsed.out, R"(1
0.0000% 100.0000% r 'all'
0.0000% 100.0000% r '</text><script>alert("&")</script>]]>\\x01\ufffd'
0.0000% 100.0000% r 'main'
0.0000% 75.0000% r 'parse'
0.0000% 75.0000% g 'next'
75.0000% 25.0000% b 'read'
)") << parsed.err;
}

TEST_F(Reports, AFlameGraphHasTheHeaderAndRefusesNegativeValues) {
  EXPECT_THAT(text({"flame", "-o", "-", "--min", "25"}),
              AllOf(HasSubstr("cpu: 1s, 100 samples"), HasSubstr("lost: ring_full=4"),
                    HasSubstr("cut: 2 calls"), Not(HasSubstr("libc"))));
  const std::string negative = encode_pprof(Sketch().add("f", {5}).add("g", {-1}).profile());
  EXPECT_THAT(wick({"flame", "-o", "-", "-"}, negative).err, HasSubstr("negative"));
}

TEST_F(Reports, WrongUsageIsStatus2) {
  for (const Words& arguments : {Words{"butterfly"},
                                 {"tree", "--min", "101"},
                                 {"tree", "--min", "nan"},
                                 {"timeline", "--step", "5ms"},
                                 {"timeline", "--by", "function"},
                                 {"flame"},
                                 {"flame", "-o", "-", "--json"}}) {
    EXPECT_EQ(wick(arguments).status, 2) << absl::StrJoin(arguments, " ");
  }
}

}  // namespace
}  // namespace wick::test
