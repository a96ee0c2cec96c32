// Memory in use is a level: no report adds up its snapshots.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/fd.h"
#include "profile/store/stored_profile.h"
#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using Words = std::vector<std::string>;

constexpr int64_t kMebibyte = 1 << 20;

class Levels : public CommandTest {
 protected:
  // Ten seconds of Wick's, with one of CPU time.
  static Sketch window(int64_t start, const std::string& host = "web") {
    Sketch sketch({"cpu", "inuse_space", "inuse_objects"}, start, 10);
    Profile& profile = sketch.profile();
    profile.columns[1].unit = "bytes";
    profile.period_type = profile.columns[0];
    profile.metadata = {.host = host, .rates = {{at(start), 99}}};
    sketch.add("main;work", {1'000'000'000, 0, 0}, fmt::format("pid=1 time={}", start));
    return sketch;
  }

  static void keep(Sketch& sketch, int64_t mebibytes, int pid, int64_t time, const std::string& in = "leak") {
    sketch.add("main;" + in, {0, mebibytes * kMebibyte, mebibytes}, fmt::format("pid={} time={}", pid, time));
  }

  static void end_trace(Sketch& sketch, int64_t time) {
    sketch.profile().metadata.episodes.push_back({EpisodeKind::kMark,
                                                  at(time) + std::chrono::milliseconds(5),
                                                  {},
                                                  "the trace of the heap of pid 7 ended: its time was up"});
  }

  std::string write(Sketch& sketch) {
    return folder_.write(std::to_string(++files_), encode_pprof(sketch.profile()));
  }

  std::string recording(int64_t start, int64_t mebibytes, int pid, const std::string& host = "web") {
    Sketch sketch = window(start, host);
    if (mebibytes != 0) keep(sketch, mebibytes, pid, start + 9);
    return write(sketch);
  }

  // As Go writes it: no process, and no time on a sample.
  std::string snapshot(int64_t start, int64_t mebibytes) {
    Sketch sketch({"inuse_space", "inuse_objects"}, start, 0);
    sketch.profile().period = 512 << 10;
    sketch.add("main;leak", {mebibytes * kMebibyte, 1}).add("main;cache", {10 * kMebibyte, 10});
    return write(sketch);
  }

  std::string store(Sketch& sketch) const {
    std::filesystem::create_directory(folder_ / "store");
    const Profile& profile = sketch.profile();
    folder_.write("store/" + profile_name({.start = profile.start, .duration = profile.duration}),
                  encode_pprof(profile));
    return folder_ / "store";
  }

  [[nodiscard]] json ask(const std::string& command, Words words) const {
    words.insert(words.begin(), {command, "--json", "--metric", "inuse_space"});
    const Outcome outcome = wick(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }

  [[nodiscard]] int64_t in_use(const Words& words) const {
    return ask("top", words)["total"].get<int64_t>() / kMebibyte;
  }

  int files_ = 0;
};

TEST_F(Levels, EveryReportShowsTheLatestSnapshotAndAllOfTheOtherColumns) {
  const std::string early = recording(1000, 20, 7);
  const std::string late = recording(1010, 50, 8);
  for (const char* const command : {"top", "tree", "timeline"})
    EXPECT_EQ(ask(command, {late, early})["total"], 50 * kMebibyte) << command;
  EXPECT_EQ(ask("flame", {"-o", folder_ / "svg", early, late})["total"], 50 * kMebibyte);
  EXPECT_EQ(ask("report", {"-o", folder_ / "html", early, late})["total"], 50 * kMebibyte);
  EXPECT_THAT(wick({"top", "--metric", "inuse_space", early, late}).out, HasSubstr("earlier snapshots"));

  const std::string merged = folder_ / "merged";
  EXPECT_THAT(wick({"export", "-o", merged, early, late}).err, HasSubstr("only the latest snapshot"));
  EXPECT_EQ(describe(decode_pprof(read_file(merged, 1 << 20).value()).value()),
            (std::multiset<std::string>{"main;work [1000000000, 0, 0] pid=1 time=1000",
                                        "main;work [1000000000, 0, 0] pid=1 time=1010",
                                        "main;leak [0, 52428800, 50] pid=8 time=1019"}));
}

TEST_F(Levels, AnotherToolsSnapshotsReplaceEachOtherByTimeOrElseByTheirOrder) {
  EXPECT_EQ(in_use({snapshot(2000, 40), snapshot(1000, 10)}), 50);
  EXPECT_EQ(in_use({snapshot(0, 40), snapshot(0, 10)}), 20);
  Words many;
  for (int i = 1; i <= 12; ++i) many.push_back(snapshot(1000 + i * 5 % 13, i));
  EXPECT_EQ(in_use(many), 15);
}

TEST_F(Levels, HostsAndRecordingsOfTheSameTimeAddUpAlsoAfterAnExport) {
  const Words files{recording(1000, 1, 7), recording(1002, 2, 8), recording(2000, 4, 7, "db")};
  EXPECT_EQ(in_use(files), 7);
  ASSERT_EQ(wick({"export", "-o", folder_ / "merged", files[0], files[1], files[2]}).status, 0);
  EXPECT_EQ(in_use({folder_ / "merged"}), 7);
}

TEST_F(Levels, TimesAndLabelsChooseASnapshotAndALeakThatWasFixedStaysAway) {
  const std::string early = recording(1000, 20, 7);
  Sketch fixed = window(1010);
  keep(fixed, 3, 8, 1019, "cache");
  const std::string late = write(fixed);
  EXPECT_EQ(in_use({"--until", "@1015", early, late}), 20);
  EXPECT_EQ(in_use({"--pid", "7", early, late}), 20);
  EXPECT_EQ(in_use({"--focus", "^leak$", early, late}), 0);
  EXPECT_EQ(in_use({early, recording(1010, 0, 8)}), 0);
}

TEST_F(Levels, TheProcessesOfATraceAddUpOverWindowsAndTheNextTraceReplacesThem) {
  std::array windows{window(1000), window(1010), window(1020)};
  keep(windows[0], 1, 6, 1005);
  keep(windows[1], 2, 7, 1012);
  end_trace(windows[1], 1012);
  keep(windows[1], 4, 8, 1015);
  keep(windows[2], 8, 9, 1022);
  end_trace(windows[2], 1022);
  std::string folder;
  for (Sketch& sketch : windows) folder = store(sketch);
  EXPECT_EQ(in_use({folder}), 12);
  EXPECT_EQ(in_use({"--until", "@1013", folder}), 3);
  EXPECT_EQ(json::parse(wick({"top", "--json", folder}).out)["total"], 3'000'000'000);
}

TEST_F(Levels, ATraceThatEndsWithNothingInUseReplacesALeak) {
  std::array windows{window(1000), window(1010), window(1020), window(1030)};
  keep(windows[0], 50, 7, 1009);
  end_trace(windows[1], 1010);
  windows[2].profile().metadata.episodes.push_back(
      {EpisodeKind::kMark, at(1022), {}, "the trace of the locks of pid 7 ended: its time was up"});
  end_trace(windows[3], 1035);
  std::string folder;
  for (Sketch& sketch : windows) folder = store(sketch);
  EXPECT_EQ(in_use({folder}), 0);
  EXPECT_EQ(in_use({"--until", "@1034", folder}), 50);
  EXPECT_EQ(in_use({"--pid", "7", folder}), 50);
}

TEST_F(Levels, ARangeTakesNoShareOfALevelThatWasMergedIntoALongerStep) {
  Sketch merged = window(1000);
  merged.add("main;leak", {0, 50 * kMebibyte, 50}, "pid=7 time=1000 until=1010");
  end_trace(merged, 1003);
  const std::string folder = store(merged);
  EXPECT_EQ(in_use({"--until", "@1005", folder}), 50);
  EXPECT_EQ(in_use({"--since", "@1005", folder}), 0);
}

TEST_F(Levels, ATimelineShowsEachStepsLatestSnapshot) {
  const json timeline = ask("timeline", {"--step", "20s", "--by", "pid", recording(1000, 10, 7),
                                         recording(1010, 20, 7), recording(1040, 50, 7)});
  std::vector<int64_t> steps;
  for (const json& row : timeline["rows"]) steps.push_back(row["value"].get<int64_t>() / kMebibyte);
  EXPECT_THAT(steps, testing::ElementsAre(20, 0, 50));
  EXPECT_EQ(timeline["rows"].at(1).value("snapshot", true), false);
  EXPECT_EQ(timeline["lanes"].at(0)["value"], 50 * kMebibyte);
}

TEST_F(Levels, ALeakOfAFewLargeBlocksIsARealChangeAndIsNeverScaledByTime) {
  Sketch longer = window(2000);
  longer.profile().duration *= 3;
  keep(longer, 24, 8, 2029);
  for (const auto& [before, after] : {std::pair{snapshot(1000, 20), snapshot(2000, 50)},
                                      std::pair{recording(1000, 20, 7), write(longer)}}) {
    const json diff = ask("diff", {before, after});
    EXPECT_EQ(diff["rows"].at(0)["base"], 20 * kMebibyte);
    EXPECT_EQ(diff["rows"].at(0)["significant"], true);
    EXPECT_EQ(diff["sum"]["significant"], true);
    EXPECT_EQ(ask("diff", {"--scale", "time", before, after})["scale"], 1);
  }
}

}  // namespace
}  // namespace wick::test
