#include <nlohmann/json.hpp>

#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class DiffCommand : public CommandTest {
 protected:
  // A service at 1 kHz in which `parse` takes twice as long from second 1060 on, and `new_log` replaces
  // `log`.
  static Profile service(int64_t start, int64_t seconds) {
    Sketch sketch({"cpu", "samples"}, start, seconds);
    for (int64_t time = start; time < start + seconds; ++time) {
      const auto add = [&](const char* stack, int64_t samples) {
        sketch.add(stack, {samples * 1'000'000, samples}, fmt::format("time={}", time));
      };
      add("main;serve", 100);
      add("main;parse", time < 1060 ? 20 : 40);
      add(time < 1060 ? "main;log" : "main;new_log", 1);
    }
    return sketch.profile();
  }

  [[nodiscard]] json diff(Words arguments) const {
    arguments.insert(arguments.begin(), {"diff", "--json"});
    const Outcome outcome = wick(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }

  // A busy command at 1 kHz that spends 2 s in `steady`.
  [[nodiscard]] std::string run_of(const std::string& name, int64_t start, int64_t seconds_in_grows) const {
    Sketch sketch({"cpu", "samples"}, start, 2 + seconds_in_grows);
    sketch.profile().metadata = {.rates = {{at(start), 1000}}, .runs = 1};
    for (int64_t second = 0; second < 2 + seconds_in_grows; ++second) {
      sketch.add(second < 2 ? "main;steady" : "main;grows", {1'000'000'000, 1000},
                 fmt::format("time={}", start + second));
    }
    return folder_.write(name, encode_pprof(sketch.profile()));
  }

  std::string before_ = folder_.write("before.pb.gz", encode_pprof(service(1000, 60)));
  std::string after_ = folder_.write("after.pb.gz", encode_pprof(service(1060, 30)));
};

TEST_F(DiffCommand, SteadyProfilesWithoutTimesDoNotDifferWhereverARangeCutsThem) {
  Words files;
  for (const int64_t start : {1000, 1060, 1120}) {
    Sketch sketch({"cpu", "samples", "inuse_space"}, start);
    sketch.add("main;serve", {30'000'000'000, 30'000, 1000});
    files.push_back(folder_.write(std::to_string(start), encode_pprof(sketch.profile())));
  }
  for (const char* metric : {"cpu", "inuse_space"}) {
    const json row = diff({"--metric", metric, "--since", "@1110", "--until", "@1150", files[0], files[1],
                           files[2]})["rows"]
                         .at(0);
    EXPECT_GT(row["new"], 0);
    EXPECT_EQ(row["delta"], 0) << metric;
  }
}

TEST_F(DiffCommand, ScalesTheBaselineAndMarksWhatChanged) {
  EXPECT_EQ(wick({"diff", before_, after_}).out,
            "# base: 1970-01-01T00:16:40+00:00 to 1970-01-01T00:17:40+00:00 (1m)\n"
            "# base: cpu: 7.26s, 7260 samples, 100.0% in whole stacks, nothing lost\n"
            "# new:  1970-01-01T00:17:40+00:00 to 1970-01-01T00:18:10+00:00 (30s)\n"
            "# new:  cpu: 4.23s, 4230 samples, 100.0% in whole stacks, nothing lost\n"
            "# BASE is scaled by 0.5, from 1m to 30s of recorded time\n"
            "# total: 3.63s to 4.23s (+16.5%)\n"
            "# only in new: new_log\n"
            "# only in base: log\n"
            "# * marks a change beyond noise: 1 in all\n"
            "# BASE(ms)  NEW(ms)  DELTA(ms)  CHANGE%  REAL  FUNCTION\n"
            "    600.00  1200.00    +600.00   +100.0     *  parse\n"
            "      0.00    30.00     +30.00      new     -  new_log\n"
            "     30.00     0.00     -30.00     gone     -  log\n"
            "   3000.00  3000.00       0.00     +0.0     -  serve\n");
  const json cut = diff({"-n", "1", before_, after_});
  EXPECT_EQ(cut["rows"], json::parse(R"([{"name": "parse", "base": 600000000, "new": 1200000000,
                           "delta": 600000000, "significant": true, "presence": "both"}])"));
  EXPECT_EQ(cut["appeared"], json{"new_log"});
  EXPECT_EQ(cut["vanished"], json{"log"});
}

TEST_F(DiffCommand, OneRangeIsComparedWithTheStretchBefore) {
  const json rows = diff({before_, after_})["rows"];
  for (const Words& range :
       {Words{"--since", "@1060"}, {"--since", "@1060", "--until", "@1090"}, {"@1060..@1090"}}) {
    Words arguments = range;
    arguments.insert(arguments.end(), {before_, after_});
    const json result = diff(arguments);
    EXPECT_EQ(result["base"]["start_ns"], 1'030'000'000'000);
    EXPECT_EQ(result["base"]["duration_ns"], 30'000'000'000);
    EXPECT_EQ(result["rows"].at(0), rows.at(0));
  }
}

TEST_F(DiffCommand, OfTwoRangesTheBaselineComesFirst) {
  EXPECT_EQ(diff({"@1060..@1080", "@1000..@1010", before_, after_})["rows"].at(0)["delta"], -200'000'000);
}

TEST_F(DiffCommand, ComparesTotalsAndSharesWhenTold) {
  EXPECT_EQ(diff({"--total", "--hide", "parse|log", before_, after_})["rows"].at(0)["name"], "main");
  EXPECT_EQ(diff({"--relative", before_, after_})["sum"]["delta"], 0);
}

TEST_F(DiffCommand, RunsOfACommandAreComparedAsTheyAre) {
  const std::string fast = run_of("fast", 1000, 6);
  const std::string slow = run_of("slow", 2000, 12);
  EXPECT_THAT(
      wick({"diff", fast, slow}).out,
      testing::AllOf(HasSubstr("# BASE is not scaled: both are whole runs of a command, of 8s and 14s"),
                     HasSubstr("+100.0     *  grows\n"), HasSubstr("+0.0     -  steady\n")));
  EXPECT_EQ(diff({"@1000..@1100", "@2000..@2100", fast, slow})["scale"], 1);
  EXPECT_EQ(diff({"@1000..@1004", "@2000..@2100", fast, slow})["scale"], 3.5);
  EXPECT_EQ(diff({"--scale", "time", fast, slow})["scale"], 1.75);
  EXPECT_EQ(diff({"--scale", "none", before_, after_})["scale"], 1);
  EXPECT_THAT(wick({"diff", before_, slow}).out, HasSubstr("only one side is a whole run"));
}

TEST_F(DiffCommand, SeveralRunsAreScaledByTheirNumberAlsoOnceMerged) {
  const std::string merged = folder_ / "merged";
  ASSERT_EQ(wick({"export", "-o", merged, run_of("first", 1000, 6), run_of("second", 1100, 6)}).status, 0);
  const json result = diff({merged, run_of("slow", 2000, 12)});
  EXPECT_EQ(result["scaled_by"], "runs");
  EXPECT_EQ(result["rows"].at(0)["base"], 6'000'000'000);
}

// Made before `wick.runs`, of tests/programs/regresses.c with 1 and 2, and with -p and -d 1s and 2s.
TEST_F(DiffCommand, RecordingsThatDoNotSayWhatTheyAreAreToldByTheirSamples) {
  const auto old = [](const std::string& name) {
    return source_path("tests/format_1/data/" + name + ".pb.gz");
  };
  const json runs = diff({"--hide", "vdso|libc|kernel|workload.h", old("run_1"), old("run_2")});
  EXPECT_EQ(runs["scaled_by"], "none");
  EXPECT_EQ(runs["rows"].at(0)["name"], "grows");
  EXPECT_NEAR(runs["rows"][0]["delta"].get<double>(), 200e6, 20e6);
  EXPECT_EQ(diff({old("stretch_1s"), old("stretch_2s")})["scaled_by"], "duration");
}

TEST_F(DiffCommand, CodeWithoutAFileOrANameIsOneRowWhereverItLies) {
  const auto jit = [&](const std::string& name, const std::string& address) {
    Sketch sketch({"cpu", "samples"});
    sketch.add("main;[anon]!" + address, {5'000'000'000, 5000}).add("main;gc", {1'000'000'000, 1000});
    return folder_.write(name, encode_pprof(sketch.profile()));
  };
  for (const char* const by : {"function", "line", "instruction"}) {
    EXPECT_EQ(diff({"--by", by, jit("first", "0x7000"), jit("second", "0x9000")})["rows"].at(0),
              json::parse(R"({"name": "[anon]", "base": 5000000000, "new": 5000000000, "delta": 0,
                              "significant": false, "presence": "both"})"));
  }
}

TEST_F(DiffCommand, LambdasThatMovedArePairedInLineOrderAndOthersKeepTheirNames) {
  using Seconds = std::map<std::string, int64_t>;  // By a lambda's place.
  const auto name = [](const std::string& place) { return "serve::{lambda at " + place + "}::operator()"; };
  const auto build = [&](const std::string& file, const Seconds& lambdas) {
    Sketch sketch({"cpu", "samples"});
    for (const auto& [place, seconds] : lambdas) {
      Profile& profile =
          sketch.add("f" + std::to_string(seconds), {seconds * 1'000'000'000, seconds * 1000}).profile();
      profile.strings[profile.functions.back().name] = name(place);
    }
    return folder_.write(file, encode_pprof(sketch.profile()));
  };
  const auto expect = [&](const Seconds& before, const Seconds& after, const Seconds& changes) {
    const json report = diff({build("old", before), build("new", after)});
    Seconds found;
    Seconds expected;
    for (const json& row : report["rows"]) found[row["name"]] = row["delta"].get<int64_t>() / 1'000'000'000;
    for (const auto& [place, seconds] : changes) expected[name(place)] = seconds;
    EXPECT_EQ(found, expected);
  };
  expect({{"5:1", 20}, {"7:1", 60}}, {{"5:1", 60}, {"7:1", 20}}, {{"5:1", 40}, {"7:1", -40}});
  expect({{"5:1", 1}, {"9:1", 20}, {"10", 60}}, {{"5:1", 1}, {"11:1", 20}, {"12", 70}},
         {{"5:1", 0}, {"11:1", 0}, {"12", 10}});
  expect({{"5:1", 20}}, {{"6:1", 20}, {"7:1", 1}}, {{"5:1", -20}, {"6:1", 20}, {"7:1", 1}});
}

TEST_F(DiffCommand, SaysWhichSideIsMissing) {
  const Outcome outcome = wick({"diff", "--since", "@1060", after_});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("baseline: there is no profile"));
  for (const Words& arguments : {Words{"diff", before_},
                                 {"diff", "-", "-"},
                                 {"diff", "--until", "1m", before_},
                                 {"diff", "soon..later"},
                                 {"diff", "--scale", "size", before_, after_},
                                 {"diff", "--scale", "time", "--relative", before_, after_},
                                 {"diff", "3m..2m", "2m..1m", "--since", "1m"}}) {
    EXPECT_EQ(wick(arguments).status, 2) << absl::StrJoin(arguments, " ");
  }
}

}  // namespace
}  // namespace wick::test
