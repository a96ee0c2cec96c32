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
