// Real compilers, given the export of a real recording.
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <filesystem>

#include "tests/e2e/recording.h"

namespace wick::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Compilers : public testing::Test {
 protected:
  static std::string succeed(const Words& command) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << command[0] << ": " << outcome.err;
    return outcome.out + outcome.err;
  }

  std::string clang(const std::string& output, const Words& flags) const {  // NOLINT(*-use-nodiscard)
    return succeed(Words{"clang++-19", "-O2", "-Wl,--build-id", source_path("tests/e2e/programs/guided.cpp"),
                         "-o", folder_ / output} +
                   flags);
  }

  void record_program(const Words& options = {}) const {
    succeed(Words{wick_program(), "record", "-o", profile_} + options + Words{"--", folder_ / "app"});
  }

  [[nodiscard]] Outcome export_as(const std::string& format, const Words& options = {}) const {
    return run(Words{wick_program(), "export", "--format", format, "-o", exported_, profile_} + options);
  }

  [[nodiscard]] Outcome for_clang(const std::string& binary, const Words& options = {}) const {
    return export_as("llvm-sample", Words{"--binary", folder_ / binary} + options);
  }

  // The first number that the pattern captures, or -1.
  static int64_t number_in(const std::string& text, const std::string& pattern) {
    int64_t number = -1;
    RE2::PartialMatch(text, pattern, &number);
    return number;
  }

  const Words flags_ = {"-gline-tables-only", "-fdebug-info-for-profiling"};
  TempDir folder_;
  std::string profile_ = folder_ / "run.pb.gz";
  std::string exported_ = folder_ / "exported";
};

TEST_F(Compilers, ClangFindsTheHotLinesAndCalls) {
  WICK_NEEDS_ROOT();
  clang("app", flags_);
  record_program();
  const Outcome outcome = for_clang("app");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err,
              HasSubstr("left out 1 function whose name the format cannot hold, such as \"odd:1"));
  succeed({"llvm-profdata-19", "merge", "--sample", exported_, "-o", folder_ / "merged"});

  const std::string text = read_file(exported_, SIZE_MAX).value();
  const std::string work = text.substr(text.find("\n_ZN4shop4workEm:"));
  EXPECT_GT(number_in(work, R"(\n 3: _ZN4shop3mixEm:\d+\n  1: (\d+)\n)"), 0) << work;
  const int64_t never = number_in(work, R"(\n 5: (\d+)\n)");
  EXPECT_TRUE(never >= 0 && never * 20 < number_in(work, R"(\n 4: (\d+)\n)")) << work;
  EXPECT_GT(number_in(work, R"(\n 7: \d+ _ZN4shop5oftenEm:(\d+)\n)"), 0) << work;
  // The loop's increment and its test are on one line.
  EXPECT_GT(number_in(work, R"(\n 2\.\d+: (\d+)\n)"), 0) << work;
  EXPECT_GT(number_in(text, R"(_ZN4shop5oftenEm:\d+:(\d+)\n)"), 0) << text;

  const std::string remarks =
      clang("faster", flags_ + Words{"-fprofile-sample-use=" + exported_, "-Rpass-analysis=sample-profile",
                                     "-Rpass=sample-profile|pgo-icall-prom"});
  EXPECT_THAT(remarks, ContainsRegex("guided.cpp:17:[0-9]+: remark: Applied [1-9][0-9]* samples"));
  EXPECT_THAT(remarks, ContainsRegex("guided.cpp:21:[0-9]+: remark: Applied [1-9][0-9]* samples"));
  EXPECT_THAT(remarks, ContainsRegex("Applied [1-9][0-9]* samples from profile .offset: 2\\.[0-9]"));
  EXPECT_THAT(remarks,
              ContainsRegex("guided.cpp:35:[0-9]+: remark: most popular destination for [^\n]*:32:"));
  EXPECT_THAT(remarks, HasSubstr("Promote indirect call to _ZN4shop5oftenEm"));
}

TEST_F(Compilers, AnExportForClangSaysWhatIsWrongWithTheBinary) {
  WICK_NEEDS_ROOT();
  clang("app", {"-g"});
  record_program({"-F", "99"});
  EXPECT_THAT(for_clang("app").err,
              testing::AllOf(HasSubstr("has no discriminators"), HasSubstr("may take hot code for cold")));
  std::filesystem::remove(exported_);

  succeed({"strip", "--strip-debug", folder_ / "app", "-o", folder_ / "stripped"});
  std::filesystem::create_directory(folder_ / "new");
  clang("new/app", {"-O1"});
  clang("other", {"-O1"});
  clang("anonymous", {"-Wl,--build-id=none"});
  const std::map<std::string, std::string> causes = {
      {"stripped", "no debug information"},  {"new/app", "is not the build that was profiled"},
      {"other", "no selected sample is in"}, {"anonymous", "-Wl,--build-id"},
      {"run.pb.gz", "is not an ELF file"},   {"absent", "No such file"}};
  for (const auto& [binary, cause] : causes) {
    const Outcome outcome = for_clang(binary);
    EXPECT_EQ(outcome.status, 1) << binary;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_THAT(for_clang("app", {"--metric", "blocked"}).err, HasSubstr("give --metric cpu"));
  EXPECT_FALSE(std::filesystem::exists(exported_));
}

TEST_F(Compilers, GoInlinesAndSpecialisesTheHotCalls) {
  WICK_NEEDS_ROOT();
  // -pgo gives each package this flag, and so would compile the standard library again.
  const auto build = [&](const std::string& flags) {
    return succeed({"go", "build", "-o", folder_ / "app", "-gcflags=-m " + flags,
                    source_path("tests/e2e/programs/guided.go")});
  };
  if (number_in(succeed({"go", "version"}), R"(go1\.(\d+))") < 21) GTEST_SKIP() << "needs Go 1.21";
  EXPECT_THAT(build(""),
              testing::AllOf(HasSubstr("inlining call to step"), Not(HasSubstr("call to scramble"))));
  record_program();

  ASSERT_EQ(export_as("pprof").status, 0);
  EXPECT_THAT(build("-pgoprofile=" + exported_), HasSubstr("guided.go:32:17: inlining call to scramble"));

  ASSERT_EQ(export_as("go-pgo").status, 0);
  const std::string remarks = build("-pgoprofile=" + exported_ + " -d=pgodebug=1");
  EXPECT_THAT(remarks, HasSubstr("guided.go:32:17: inlining call to scramble"));
  EXPECT_THAT(remarks, HasSubstr("PGO devirtualizing interface call shape.Area to Square.Area"));
}

}  // namespace
}  // namespace wick::test
