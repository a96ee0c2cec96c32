#include <filesystem>
#include <nlohmann/json.hpp>

#include "daemon/events/event.h"
#include "profile/store/stored_profile.h"
#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::HasSubstr;

class TopCommand : public CommandTest {
 protected:
  [[nodiscard]] int64_t total(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"top", "--json"});
    const Outcome outcome = wick(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out).at("total");
  }
};

TEST_F(TopCommand, PrintsAHeaderAndPlainColumns) {
  const Outcome outcome = wick({"top", file_});
  EXPECT_EQ(outcome.out,
            "# 1970-01-01T00:16:40+00:00 to 1970-01-01T00:17:40+00:00 (1m)\n"
            "# cpu: 1s, 100 samples, 80.0% in whole stacks\n"
            "# lost: ring_full=4\n"
            "# SELF(ms)  SELF%  TOTAL(ms)  TOTAL%  FUNCTION\n"
            "    500.00   50.0     500.00    50.0  next\n"
            "    300.00   30.0     800.00    80.0  parse\n"
            "    200.00   20.0     200.00    20.0  libc+0x40\n"
            "      0.00    0.0     800.00    80.0  main\n");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.status, 0);
}

TEST_F(TopCommand, JsonHasIntegersInTheMetricsUnit) {
  EXPECT_EQ(json::parse(wick({"top", "--json", "--by", "process", "-n", "1", file_}).out),
            json::parse(R"json({
    "metric": "cpu", "unit": "nanoseconds", "by": "process", "total": 1000000000, "whole": 800000000,
    "kernel": 0, "records": 3, "all_rows": 2,
    "samples": 100, "lost": {"ring_full": 4}, "episodes": [], "profiles": 1, "start_ns": 1000000000000, "duration_ns": 60000000000,
    "rows": [{"name": "app (7)", "self": 800000000, "total": 800000000}]})json"));
}

TEST_F(TopCommand, SaysHowManyRowsItCut) {
  EXPECT_THAT(wick({"top", "-n", "1", file_}).out, HasSubstr("# showing 1 of 4 rows"));
}

TEST_F(TopCommand, ShowsMetricsSideBySideInTheOrderOfTheFirst) {
  EXPECT_THAT(wick({"top", "--metric", "cpu,blocked", file_}).out,
              testing::EndsWith(
                  "# blocked: 30s, 1 record\n"
                  "# SELF(ms)  SELF%  TOTAL(ms)  TOTAL%  blocked:SELF(ms)  blocked:TOTAL(ms)  FUNCTION\n"
                  "    500.00   50.0     500.00    50.0              0.00               0.00  next\n"
                  "    300.00   30.0     800.00    80.0              0.00               0.00  parse\n"
                  "    200.00   20.0     200.00    20.0              0.00               0.00  libc+0x40\n"
                  "      0.00    0.0     800.00    80.0              0.00           30000.00  main\n"
                  "      0.00    0.0       0.00     0.0          30000.00           30000.00  idle\n"));
  const json both = json::parse(wick({"top", "--json", "--metric", "blocked,samples", "-n", "2", file_}).out);
  EXPECT_EQ(both["metrics"], json::parse(R"({"samples": {"unit": "count", "total": 100}})"));
  EXPECT_EQ(both["rows"].at(1)["metrics"], json::parse(R"({"samples": {"self": 0, "total": 80}})"));
  EXPECT_EQ(both["all_rows"], 5);
  EXPECT_EQ(wick({"top", "--metric", "cpu,cycles", file_}).status, 1);
}

TEST_F(TopCommand, SplitsUserAndKernelTime) {
  Sketch sketch;
  sketch.add("main;read;[kernel]!copy", {3'000'000}, "comm=app").add("main;read", {1'000'000}, "comm=app");
  const std::string path = folder_.write("a.pb.gz", encode_pprof(sketch.profile()));
  EXPECT_THAT(wick({"top", "--user-kernel", path}).out,
              testing::EndsWith("# user: 1ms (25.0%), kernel: 3ms (75.0%)\n"
                                "# SELF(ms)  SELF%  TOTAL(ms)  TOTAL%  USER(ms)  KERNEL(ms)  FUNCTION\n"
                                "      3.00   75.0       3.00    75.0      0.00        3.00  copy\n"
                                "      1.00   25.0       4.00   100.0      1.00        3.00  read\n"
                                "      0.00    0.0       4.00   100.0      1.00        3.00  main\n"));
  const json row = json::parse(wick({"top", "--user-kernel", "--by", "comm", "--json", path}).out)["rows"][0];
  EXPECT_EQ(row["user"], 1'000'000);
  EXPECT_EQ(row["kernel"], 3'000'000);
}

TEST_F(TopCommand, EachFilterTakesOneValueAndLeavesTheFile) {
  EXPECT_EQ(total({"--pid", "9", file_}), 200'000'000);
  EXPECT_EQ(total({"--pid", "7,9", file_}), 1'000'000'000);
  EXPECT_EQ(total({"--comm", "a*", file_}), 800'000'000);
  EXPECT_EQ(total({"--metric", "wall", "--label", "wait=poll", file_}), 30'000'000'000);
  EXPECT_EQ(total({"--metric", "wall", "--label", "wait!=poll", file_}), 1'000'000'000);
  EXPECT_EQ(total({"--focus", "parse", "--ignore", "next", file_}), 300'000'000);
  EXPECT_EQ(total({"--hide", "libc", file_}), 800'000'000);
  EXPECT_EQ(total({"--metric", "wall", "--since", "@1003", "--until", "@1015", file_}), 5'200'000'000);
}

TEST_F(TopCommand, ReadsStandardInput) {
  EXPECT_THAT(wick({"top", "-"}, encode_pprof(example())).out, HasSubstr("cpu: 1s"));
}

TEST_F(TopCommand, ReadsOfAFolderOnlyTheRangeAndSkipsADamagedFile) {
  std::filesystem::create_directories(folder_ / "store/profiles");
  folder_.write("store/profiles/" + profile_name(at(1000), 60s), "damaged");
  folder_.write("store/profiles/" + profile_name(at(2000), 60s), encode_pprof(example(2000)));
  folder_.write("store/copy.pb.gz", encode_pprof(example(3000)));
  folder_.write("store/lock", "1");
  EXPECT_EQ(total({folder_ / "store"}), 2'000'000'000);
  EXPECT_THAT(wick({"top", folder_ / "store"}).err, HasSubstr("skipped"));
  EXPECT_EQ(wick({"top", "--since", "@1500", folder_ / "store"}).err, "");
  EXPECT_EQ(wick({"top", "--until", "@1500", folder_ / "store/profiles"}).status, 1);
}

TEST_F(TopCommand, ANameCannotControlTheTerminal) {
  const std::string path = folder_.write("a.pb.gz", encode_pprof(Sketch().add("a\x1b[2J\nb", {1}).profile()));
  EXPECT_THAT(wick({"top", path}).out, testing::EndsWith("a\\x1b[2J\\nb\n"));
}

TEST_F(TopCommand, ColoursWhenTold) {
  EXPECT_THAT(wick({"top", "--color", "always", file_}).out, HasSubstr("\x1b[31m"));
}

TEST_F(TopCommand, ShowsInstructionsPerCycleWhereItHasBoth) {
  const Profile profile = Sketch({"cycles", "instructions"}).add("main;f", {100, 250}).profile();
  EXPECT_THAT(wick({"top", folder_.write("a.pb.gz", encode_pprof(profile))}).out,
              testing::EndsWith("# SELF  SELF%  TOTAL  TOTAL%   IPC  FUNCTION\n"
                                "   100  100.0    100   100.0  2.50  f\n"
                                "     0    0.0    100   100.0     -  main\n"));
}

TEST_F(TopCommand, FindsEachRatioUnderTheColumnsThatItsEventsGet) {
  std::vector<std::string> columns{"cpu"};
  for (const char* name : {"cpu-cycles", "instructions", "cache-references", "cache-misses",
                           "branch-instructions", "branch-misses", "L1-dcache-loads", "L1-dcache-load-misses",
                           "LLC-loads", "LLC-load-misses", "dTLB-loads", "dTLB-load-misses"})
    columns.push_back(find_counter(name).value().column);
  const Profile profile =
      Sketch(columns).add("f", {1, 100, 200, 100, 3, 100, 4, 100, 5, 100, 6, 100, 7}).profile();
  EXPECT_THAT(wick({"top", folder_.write("a.pb.gz", encode_pprof(profile))}).out,
              testing::AllOf(HasSubstr("IPC  CACHE_MISS%  BRANCH_MISS%  L1D_MISS%  LLC_MISS%  DTLB_MISS%"),
                             testing::ContainsRegex("2.00 +3.00 +4.00 +5.00 +6.00 +7.00  f")));
}

TEST_F(TopCommand, SaysHowMuchIsParkedAndHowToLeaveItOut) {
  EXPECT_THAT(wick({"top", "--metric", "wall", file_}).out,
              HasSubstr("# parked: 30s (96.8%) is threads waiting for work; --no-parked leaves it out\n"));
  EXPECT_THAT(wick({"top", "--metric", "wall", "--no-parked", file_}).out,
              testing::AllOf(HasSubstr("# wall: 1s,"), HasSubstr("# parked: 30s of threads waiting")));
  const json with = json::parse(wick({"top", "--json", "--metric", "blocked", file_}).out);
  EXPECT_EQ(with.at("parked"), 30'000'000'000);
  const json without = json::parse(wick({"top", "--json", "--metric", "wall", "--no-parked", file_}).out);
  EXPECT_EQ(without.at("parked"), 0);
  EXPECT_EQ(without.at("parked_left_out"), 30'000'000'000);
}

TEST_F(TopCommand, CountsSamplesForRunningTimeAndRecordsForTheRest) {
  EXPECT_THAT(wick({"top", "--metric", "blocked", file_}).out,
              HasSubstr("# blocked: 30s, 1 record, 100.0% in whole"));
}

TEST_F(TopCommand, ALabelOfWaitsPointsToItsMetric) {
  EXPECT_THAT(wick({"top", "--by", "wait", file_}).err, HasSubstr("--metric blocked"));
  EXPECT_THAT(wick({"top", "--label", "preempted_by=db", file_}).err, HasSubstr("--metric runqueue"));
  EXPECT_EQ(wick({"top", "--by", "wait", "--metric", "blocked", file_}).err, "");
}

TEST_F(TopCommand, SaysWhyAResultIsEmpty) {
  EXPECT_THAT(wick({"top", "--comm", "nobody", file_}).err, HasSubstr("passes the filters"));
  EXPECT_THAT(wick({"top", "--since", "1m", file_}).err, HasSubstr("there is no profile since"));
  EXPECT_THAT(wick({"top", "--since", "@1020", file_}).err, HasSubstr("--metric wall"));
  EXPECT_EQ(total({"--since", "1m", file_}), 0);
}

TEST_F(TopCommand, AFailureIsStatus1AndNamesItsCause) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"top", folder_ / "missing"}, "missing: No such file"},
      {{"top", folder_.write("notes", "hello")}, "notes: not a valid pprof profile"},
      {{"top", "--metric", "cycles", file_}, "blocked, cpu, off_cpu, samples, wall"},
      {{"top"}, socket_}};
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = wick(arguments);
    EXPECT_EQ(outcome.status, 1) << cause;
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr(cause), HasSubstr("fix:")));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST_F(TopCommand, WrongUsageIsStatus2WithAFix) {
  const std::vector<std::vector<std::string>> cases{{},
                                                    {"pot"},
                                                    {"top", "--bye"},
                                                    {"top", "-n", "-1"},
                                                    {"top", "--since", "soon"},
                                                    {"top", "--since", "1m", "--until", "2m"},
                                                    {"top", "--focus", "("},
                                                    {"top", "--label", "wait"},
                                                    {"top", "--pid", "nginx"},
                                                    {"export"},
                                                    {"export", "-o", "-", "--format", "svg"},
                                                    {"list", "extra"}};
  for (const std::vector<std::string>& arguments : cases) {
    const Outcome outcome = wick(arguments);
    EXPECT_EQ(outcome.status, 2) << absl::StrJoin(arguments, " ");
    EXPECT_THAT(outcome.err, HasSubstr("fix:"));
  }
}

TEST_F(TopCommand, AnOptionBeforeTheCommandThatLacksItsValueIsToldSo) {
  const Outcome outcome = wick({"--host"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("fix: give it once, with its value"));
}

TEST_F(TopCommand, HelpAndVersionGoToStandardOutput) {
  EXPECT_THAT(wick({"--version"}).out, testing::MatchesRegex("wick [0-9.]+(\\+git[0-9a-f.]+(\\+dirty)?)?\n"));
  EXPECT_THAT(wick({"--help"}).out, HasSubstr("export"));
  const Outcome help = wick({"top", "--help"});
  EXPECT_THAT(help.out, HasSubstr("--focus"));
  EXPECT_EQ(help.status, 0);
}

}  // namespace
}  // namespace wick::test
