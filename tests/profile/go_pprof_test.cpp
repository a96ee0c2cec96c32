// Wick and `go tool pprof` must agree on each other's files.
#include <gmock/gmock.h>

#include "base/fd.h"
#include "profile/pprof/pprof.h"
#include "profile/transform/merge.h"
#include "tests/profile/sketch.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string go_pprof(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"go", "tool", "pprof", "-symbolize=none"});
  const Outcome outcome = run(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.out;
}

Profile example() {
  Sketch sketch({"cpu", "blocked"});
  sketch.add("main;parse:12>next:40", {600, 0}, "comm=caf\xc3 pid=7 time=1001");
  sketch.add("main;parse:13", {300, 0}, "comm=swapper pid=0 time=1002");
  sketch.add("main;libc!0x40", {100, 5000}, "comm=app pid=7 time=1002 until=1009");
  sketch.profile().metadata = {"web-1", "6.1", "EPYC", {{at(1000), 99}}, {{"ring_full", 4}}};
  return sketch.profile();
}

TEST(GoPprof, ShowsTheDefaultColumnWithInlinedCalls) {
  const TempDir folder;
  const std::string top = go_pprof({"-top", "-unit=ns", folder.write("a.pb.gz", encode_pprof(example()))});
  EXPECT_THAT(top, HasSubstr("Type: cpu"));
  EXPECT_THAT(top, HasSubstr("of 1000ns total"));
  EXPECT_THAT(top, ContainsRegex("600ns +60.00% +60.00% +600ns +60.00% +next \\(inline\\)"));
  EXPECT_THAT(top, ContainsRegex("300ns +30.00% +90.00% +900ns +90.00% +parse"));
}

TEST(GoPprof, KeepsEverySampleLabelAndCommentWhenItRewritesAFile) {
  const TempDir folder;
  Sketch fine({"cpu", "blocked"});
  fine.add("main", {10, 0}, "ms=1001000-1001010").add("main", {10, 0}, "ms=1001990-1002000");
  fine.add("main", {0, 175}, "stall=blocked ms=1001950-1002125");
  ProfileMerger merger;
  merger.add(example());
  merger.add(fine.profile());
  const Profile before = std::move(merger).finish();
  const Result<Profile> after =
      decode_pprof(go_pprof({"-proto", folder.write("a.pb.gz", encode_pprof(before))}));
  ASSERT_OK(after);
  EXPECT_EQ(describe(*after, true), describe(before, true));
  EXPECT_EQ(after->metadata, before.metadata);
}

// The file stands for those that users have stored: a change that breaks this test needs a new format
// version.
TEST(GoPprof, AgreesOnTheTotalOfAStoredFileOfFormatVersion1) {
  const std::string path = source_path("tests/format_1/data/window.pb.gz");
  const Result<Profile> profile = decode_pprof(read_file(path, pprof_limits::kBytes).value());
  ASSERT_OK(profile);
  ASSERT_EQ(profile->columns.at(1), (Column{"cpu", "nanoseconds"}));
  int64_t total = 0;
  for (size_t i = 0; i < profile->samples.size(); ++i) total += profile->values_of(i)[1];

  const std::string top = go_pprof({"-top", "-unit=ns", path});
  EXPECT_THAT(top, HasSubstr(fmt::format("of {}ns total", total)));
  EXPECT_THAT(top, HasSubstr("wick.format=1\n"));
  EXPECT_THAT(top, HasSubstr("wick.host=" + profile->metadata.host + "\n"));
  EXPECT_FALSE(profile->metadata.rates.empty());
  EXPECT_TRUE(profile->samples.at(0).has_time());
}

}  // namespace
}  // namespace wick::test
