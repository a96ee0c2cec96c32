#include <sys/stat.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

using ExportCommand = CommandTest;

std::string contents(const std::string& path) { return read_file(path, SIZE_MAX).value(); }

TEST_F(ExportCommand, MergesWhatTheFiltersSelect) {
  const std::string later = folder_.write("later.pb.gz", encode_pprof(example(2000)));
  const Outcome outcome = wick({"export", "-o", folder_ / "out", "--comm", "db", "--json", file_, later});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Profile merged = decode_pprof(contents(folder_ / "out")).value();
  EXPECT_THAT(describe(merged), ElementsAre("? [200000000, 20, 0] comm=db pid=9 time=1003 unwind=no_table",
                                            "? [200000000, 20, 0] comm=db pid=9 time=2003 unwind=no_table"));
  EXPECT_EQ(merged.metadata.lost.at("ring_full"), 8);
  EXPECT_EQ(json::parse(outcome.out).at("bytes"), fs::file_size(folder_ / "out"));
}

TEST_F(ExportCommand, GoPprofShowsTheChosenSum) {
  ASSERT_EQ(wick({"export", "-o", folder_ / "out", "--metric", "wall", file_}).status, 0);
  EXPECT_THAT(run({"go", "tool", "pprof", "-symbolize=none", "-top", folder_ / "out"}).out,
              testing::AllOf(HasSubstr("Type: wall"), HasSubstr("of 31s total")));
}

TEST_F(ExportCommand, FoldedStacksHaveNoLineOfZero) {
  EXPECT_EQ(wick({"export", "-o", "-", "--format", "folded", "--metric", "blocked", file_}).out,
            "app;main;idle 30000000000\n");
  EXPECT_THAT(wick({"export", "-o", "-", "--format", "folded", "--metric", "wall", "--no-parked", file_}).out,
              testing::AllOf(HasSubstr("parse 300000000\n"), testing::Not(HasSubstr("idle"))));
}

TEST_F(ExportCommand, FoldedStacksStartAtTheProcess) {
  EXPECT_EQ(wick({"export", "-o", "-", "--format", "folded", file_, file_}).out,
            "app;main;parse 600000000\n"
            "app;main;parse;next 1000000000\n"
            "db;libc+0x40 400000000\n");
}

TEST_F(ExportCommand, ANameCannotSplitAFoldedLine) {
  const std::string input = encode_pprof(Sketch().add("f", {1}, "comm=a;b\nc").profile());
  EXPECT_EQ(wick({"export", "-o", "-", "--format", "folded", "-"}, input).out, "a:b\\nc;f 1\n");
}

TEST_F(ExportCommand, SpeedscopeHasWeightedStacksOverSharedFrames) {
  const json file =
      json::parse(wick({"export", "-o", "-", "--format", "speedscope", "--metric", "blocked", file_}).out);
  EXPECT_THAT(file.at("name").get<std::string>(), HasSubstr("(1m); blocked: 30s"));
  EXPECT_EQ(file.at("shared"),
            json::parse(R"({"frames": [{"name": "app"}, {"name": "main"}, {"name": "idle"}]})"));
  EXPECT_EQ(file.at("profiles"), json::parse(R"([{
    "type": "sampled", "name": "blocked", "unit": "nanoseconds", "startValue": 0, "endValue": 30000000000,
    "samples": [[0, 1, 2]], "weights": [30000000000]}])"));
}

TEST_F(ExportCommand, AFailureLeavesTheOutputAsItWasAndNothingBesideIt) {
  const std::string before = contents(file_);
  EXPECT_EQ(wick({"export", "-o", file_, file_, folder_ / "missing"}).status, 1);
  EXPECT_EQ(wick({"export", "-o", file_, "--since", "1m", file_}).status, 1);
  // With files limited to 100 bytes, the write itself breaks off.
  const Outcome cut_off =
      run({"env", "--ignore-signal=XFSZ", "prlimit", "--fsize=100", program_, "export", "-o", file_, file_});
  EXPECT_EQ(cut_off.status, 1);
  EXPECT_THAT(cut_off.err, HasSubstr("cannot write"));
  EXPECT_EQ(contents(file_), before);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 1);
}

TEST_F(ExportCommand, ReplacesItsInputThroughALinkAndKeepsItsMode) {
  fs::permissions(file_, fs::perms(0640));
  fs::create_symlink(file_, folder_ / "link");
  ASSERT_EQ(wick({"export", "-o", folder_ / "link", "--comm", "db", file_}).status, 0);
  EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
  EXPECT_EQ(fs::status(file_).permissions(), fs::perms(0640));
  EXPECT_EQ(decode_pprof(contents(file_)).value().samples.size(), 1);
}

TEST_F(ExportCommand, WritesIntoAPipeInPlace) {
  const std::string pipe = folder_ / "pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const Fd reader = open_file(pipe, O_RDONLY | O_NONBLOCK).value();
  EXPECT_EQ(wick({"export", "-o", pipe, "--format", "folded", "--comm", "db", file_}).status, 0);
  EXPECT_EQ(read_all(reader.get(), 100).value(), "db;libc+0x40 200000000\n");
}

}  // namespace
}  // namespace wick::test
