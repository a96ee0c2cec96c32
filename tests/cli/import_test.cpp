// Other tools' files, through the real `wick`.
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "profile/pprof/gzip.h"
#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kPerfText =
    "app 7/8 500.0: 3000 cpu-clock:\n\t10 parse (/app)\n\t20 main (/app)\n\n"
    "db 9/9 502.0: 4000 cpu-clock:\n\t30 scan (/db)\n\n";

class ImportedInput : public CommandTest {
 protected:
  static json json_of(const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }

  // With this shell script as the only program on PATH.
  Outcome top_with_perf(const std::string& script, const std::string& path, const std::string& input = "") {
    if (!script.empty()) ::chmod(folder_.write("perf", "#!/bin/sh\n" + script).c_str(), 0755);
    return run({"env", "PATH=" + (folder_ / ""), program_, "top", "--json", path}, input);
  }
};

TEST_F(ImportedInput, AFoldedExportComesBackTheSame) {
  const std::string folded = wick({"export", "--format", "folded", "-o", "-", file_}).out;
  ASSERT_THAT(folded, HasSubstr("app;main;parse;next 500000000\n"));
  EXPECT_EQ(wick({"export", "--format", "folded", "-o", "-", "-"}, folded).out, folded);
  EXPECT_EQ(wick({"export", "--format", "folded", "-o", "-", folder_.write("x.pb.gz", gzip(folded))}).out,
            folded);
}

TEST_F(ImportedInput, EveryReportTakesPerfText) {
  const std::string text = folder_.write("perf.txt", kPerfText);
  EXPECT_EQ(json_of(wick({"top", "--json", text, file_}))["total"], 1'000'007'000);
  EXPECT_EQ(json_of(wick({"top", "--json", "--pid", "7", text}))["total"], 3000);
  EXPECT_EQ(json_of(wick({"tree", "--json", "--since", "@501", text}))["total"], 4000);
  EXPECT_THAT(wick({"timeline", "--by", "thread", text}).out, HasSubstr("app (8)"));
  for (const char* command : {"flame", "report", "export", "archive", "symbolize"}) {
    const Outcome outcome = wick({command, "-o", folder_ / command, text});
    EXPECT_EQ(outcome.status, 0) << command << ": " << outcome.err;
  }
  EXPECT_EQ(json_of(wick({"top", "--json", folder_ / "symbolize"}))["total"], 7000);
  EXPECT_THAT(wick({"symbolize", "--in-place", text}).err, HasSubstr("rewrites only pprof"));
}

TEST_F(ImportedInput, DiffTakesFoldedWeightsAsSamples) {
  const Outcome outcome = wick({"diff", folder_.write("before", "main;same 5001\nmain;grew 1000\n"),
                                folder_.write("after", "main;same 5001\nmain;grew 3000\n")});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("+2000"), HasSubstr("grew"))) << outcome.err;
}

// A sample of 10 ms after another.
std::string busy_perf_text(int samples) {
  std::string text;
  for (int i = 0; i < samples; ++i)
    text +=
        fmt::format("app 7/7 {}.{:02}: 10000000 cpu-clock:\n\t10 work (/app)\n\n", 500 + i / 100, i % 100);
  return text;
}

TEST_F(ImportedInput, DiffTakesPerfFilesAsTheyAre) {
  const std::string before = folder_.write("before", busy_perf_text(200));
  const std::string after = folder_.write("after", busy_perf_text(400));
  const json row = json_of(wick({"diff", "--json", before, after}))["rows"][0];
  EXPECT_EQ(row["delta"], 2'000'000'000);
  EXPECT_EQ(row["significant"], true);
  EXPECT_THAT(wick({"diff", before, after}).out, HasSubstr("not scaled: each file is taken for a whole run"));
  EXPECT_EQ(json_of(wick({"diff", "--json", "--scale", "time", before, after}))["sum"]["delta"], 0);
}

TEST_F(ImportedInput, AFileWithoutTheMetricIsNamedAndNotCounted) {
  const std::string text = folder_.write("perf.txt", kPerfText);
  const std::string folded = folder_.write("folded", "main 5\n");
  const json report = json_of(wick({"top", "--json", folded, text}));
  EXPECT_EQ(report["total"], 5);
  EXPECT_EQ(report["samples"], 0);
  EXPECT_EQ(report["duration_ns"], 0);
  EXPECT_EQ(report["lost"], json({{"files_without_metric", 1}}));
  for (const char* command : {"flame", "export"}) {
    EXPECT_THAT(wick({command, "-o", folder_ / command, "--metric", "cpu", folded, text}).err,
                AllOf(HasSubstr(folded + " has no metric"), HasSubstr("--metric weight")));
  }
  EXPECT_EQ(json_of(wick({"top", "--json", "--metric", "weight", folder_ / "export"}))["total"], 5);
  EXPECT_EQ(
      json_of(wick({"top", "--json", "--metric", "cpu,weight", text, folded}))["metrics"]["weight"]["total"],
      5);
  EXPECT_THAT(wick({"report", "-o", folder_ / "report", text, folded}).err,
              HasSubstr(folded + " has no metric"));
  EXPECT_EQ(json_of(wick({"timeline", "--json", "--metric", "blocked", "--step", "1s", text, file_}))["rows"]
                .size(),
            60);
  EXPECT_EQ(wick({"top", text, file_}).err, "");
}

TEST_F(ImportedInput, ASourceIsNotNewerThanATimeSinceTheBoot) {
  const std::string source = folder_.write("a.c", "int work;\n");
  const auto warnings = [&](int64_t start) {
    Sketch sketch({"cpu"}, start);
    sketch.add("work:1@" + source, {10}, fmt::format("time={}", start + 1));
    const std::string file = folder_.write("old.pb.gz", encode_pprof(sketch.profile()));
    return std::array{wick({"annotate", "work", "--source-path", folder_ / "", file}).err,
                      wick({"archive", "-o", "-", "--source-path", folder_ / "", file}).err};
  };
  EXPECT_THAT(warnings(1'000'000'000), testing::Each(HasSubstr("newer than the profile")));
  EXPECT_THAT(warnings(500), testing::Each(testing::Not(HasSubstr("newer than the profile"))));
}

TEST_F(ImportedInput, GoCannotLearnFromPerf) {
  const std::string text = "app 7/7 500.0: 3000 cpu-clock:\n\t10 main.main (/app)\n\n";
  EXPECT_THAT(wick({"export", "--format", "go-pgo", "-o", "-", "-"}, text).err,
              AllOf(HasSubstr("only the names of Go's functions"), HasSubstr("wick record")));
}

TEST_F(ImportedInput, PerfDataGoesToPerfAsOneArgument) {
  const std::string data = "PERFILE2 recorded\n";
  const std::string path = folder_.write("-a b;$(c).data", data);
  EXPECT_THAT(top_with_perf("", path).err, AllOf(HasSubstr("perf cannot be run"), HasSubstr("install perf")));

  const std::string reads = fmt::format(
      "for file; do :; done; read -r magic rest <\"$file\"; [ $rest = recorded ] && printf '{}'", kPerfText);
  EXPECT_EQ(json_of(top_with_perf(reads, path))["total"], 7000);
  EXPECT_EQ(json_of(top_with_perf(reads, "-", gzip(data)))["total"], 7000);
  const std::string lacks_time = "case \"$*\" in *,time,*) exit 1;; esac; " + reads;
  EXPECT_EQ(json_of(top_with_perf(lacks_time, path))["total"], 7000);
  EXPECT_THAT(top_with_perf(reads + "; echo bad record >&2; exit 1", path).err,
              HasSubstr("cannot read: bad record"));
}

TEST_F(ImportedInput, TheCommandThatConvertsAFileHasItsName) {
  const std::string path = folder_.write("my app.jfr", std::string("FLR\0\0\2", 6));
  EXPECT_THAT(wick({"top", path}).err, HasSubstr("jfrconv -o collapsed '" + path + "' converted.folded"));
}

TEST_F(ImportedInput, AnOutputReplacesAnEarlierExportButNoRecording) {
  for (const char* recording : {"PERFILE2", kPerfText})
    EXPECT_THAT(wick({"flame", "-o", folder_.write("old", recording), file_}).err,
                HasSubstr("looks like a profile"));
  EXPECT_EQ(wick({"export", "--format", "folded", "-o", folder_.write("old", "main 5\n"), file_}).status, 0);
}

TEST_F(ImportedInput, ADirectoryHoldsOnlyPprof) {
  std::ignore = folder_.write("stacks.pb.gz", "main 5\n");
  EXPECT_THAT(wick({"top", folder_ / ""}).err, HasSubstr("stacks.pb.gz: not a valid pprof profile"));
}

}  // namespace
}  // namespace wick::test
