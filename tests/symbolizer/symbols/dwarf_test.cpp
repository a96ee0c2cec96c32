#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <sstream>

#include "tests/support/debian_go.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"
#include "tests/symbolizer/symbols/opened_program.h"

namespace wick::test {
namespace {

using testing::Contains;
using testing::IsSupersetOf;

// For each address, the "file:line" of its frames.
std::vector<std::vector<std::string>> places_by_llvm(const std::string& path,
                                                     const std::vector<uint64_t>& addresses) {
  std::string input;
  for (const uint64_t address : addresses) input += fmt::format("{:#x}\n", address);
  std::istringstream lines(
      run({"llvm-symbolizer-19", "--no-debuginfod", "--functions=none", "--obj", path}, input).out);
  std::vector<std::vector<std::string>> places(1);
  for (std::string line; std::getline(lines, line);) {
    if (line.empty()) {
      places.emplace_back();
    } else {
      places.back().push_back(std::filesystem::path(line.substr(0, line.rfind(':'))).lexically_normal());
    }
  }
  return places;
}

std::vector<std::string> places_of(const std::vector<SourceFrame>& frames) {
  std::vector<std::string> places;
  places.reserve(frames.size());
  for (const SourceFrame& frame : frames) places.push_back(fmt::format("{}:{}", frame.file, frame.line));
  return places;
}

std::vector<std::string> names_in_text(OpenedProgram& program) {
  const Section text = program.file().section(".text").value();
  return program.names_in({raw(text.address), text.bytes.size()});
}

class Dwarf : public testing::TestWithParam<const char*> {
 protected:
  std::string path_ = built_program(GetParam());
  OpenedProgram program_{path_};
};

TEST_P(Dwarf, LinesAndInlinedCallsAgreeWithLlvmSymbolizer) {
  const Section text = program_.file().section(".text").value();
  std::vector<uint64_t> addresses;
  addresses.reserve(text.bytes.size());
  for (uint64_t i = 0; i < text.bytes.size(); ++i) addresses.push_back(raw(text.address) + i);
  const auto expected = places_by_llvm(path_, addresses);
  int compared = 0;
  for (size_t i = 0; i < addresses.size(); ++i) {
    const std::vector<SourceFrame> frames = program_.frames_at(addresses[i]);
    // Padding, and the C runtime's start-up code.
    if (frames.empty() || !expected.at(i).back().starts_with('/')) continue;
    ASSERT_EQ(places_of(frames), expected[i]) << std::hex << addresses[i];
    ++compared;
  }
  EXPECT_GT(compared, 100);
}

TEST_P(Dwarf, InlinedFunctionsAreQualifiedByTheirScopes) {
  EXPECT_THAT(names_in_text(program_),
              Contains("shop::triple<int> < shop::(anonymous namespace)::hidden < shop::Till::add"));
}

TEST_P(Dwarf, AFrameHasAnAbsolutePathAndTheLineOfItsDeclaration) {
  const SourceFrame frame = program_.frames_at(extent_of(path_, "main").start).back();
  EXPECT_TRUE(
      std::filesystem::equivalent(frame.file, source_path("tests/symbolizer/symbols/programs/sample.cpp")));
  EXPECT_TRUE(frame.file.starts_with('/'));
  EXPECT_EQ(frame.start_line, std::stoul(output_of({"grep", "-n", "^int main", frame.file})));
}

INSTANTIATE_TEST_SUITE_P(Compilers, Dwarf,
                         testing::Values("gcc_dwarf5", "gcc_dwarf4", "gcc_unoptimised", "gcc_lto",
                                         "clang_dwarf5", "clang_dwarf4", "clang_lto_lld", "gcc_split4",
                                         "gcc_split5", "clang_split4", "clang_split5"),
                         [](const auto& test) { return test.param; });

TEST(DwarfNames, ALambdaIsNamedAfterItsFunction) {
  OpenedProgram program(built_program("gcc_dwarf5"));
  EXPECT_THAT(names_in_text(program),
              Contains("shop::Till::add::{lambda at 24:24}::operator() < shop::Till::add"));
}

TEST(DwarfNames, EachLambdaOfAFunctionHasItsOwnName) {
  OpenedProgram program(built_program("gcc_namesakes"));
  EXPECT_THAT(names_in_text(program), IsSupersetOf({"main::{lambda at 19:23}::operator() < main",
                                                    "main::{lambda at 21:11}::operator() < main",
                                                    "main::{lambda at 21:49}::operator() < main"}));
}

TEST(DwarfNames, WithLineTablesOnlyAnInlinedNamesakeIsNotItsCaller) {
  OpenedProgram program(built_program("clang_namesakes"));
  EXPECT_THAT(names_in_text(program), Contains("run < Server::run"));
}

TEST(DwarfNames, FunctionsAreNamedWithoutASymbolTable) {
  const TempDir folder;
  output_of({"objcopy", "--strip-all", "--keep-section=.debug_*", built_program("gcc_unoptimised"),
             folder / "bare"});
  OpenedProgram program(folder / "bare");
  ASSERT_FALSE(program.file().section(".symtab"));
  EXPECT_THAT(names_in_text(program),
              IsSupersetOf({"main", "shop::Till::add", "with_local_class::Local::run"}));
}

TEST(DroppedCode, LendsNeitherItsNameNorItsLinesToTheCodeThatItSeemsToCover) {
  const std::string path = built_program("gcc_gc_sections");
  const std::string reference_path = built_program("gcc_dwarf5");
  OpenedProgram program(path);
  OpenedProgram reference(reference_path);
  const Extent add = extent_of(path, "_ZN4shop4Till3addEi");
  const uint64_t reference_start = extent_of(reference_path, "_ZN4shop4Till3addEi").start;
  ASSERT_LT(add.start + add.size, extent_of(reference_path, "_Z12never_calledv").size);
  for (uint64_t i = 0; i < add.size; ++i)
    ASSERT_EQ(program.frames_at(add.start + i), reference.frames_at(reference_start + i));
  EXPECT_EQ(program.frames_at(extent_of(path, "_start").start).at(0).file, "");
}

// The DWARF of the unstripped twin is the independent source.
TEST(GoTable, GivesAStrippedProgramTheLinesAndInlinedCallsThatLlvmSymbolizerFindsInDwarf) {
  for (const char* go : {"go", test::debian_go()}) {
    for (const std::string mode : {"exe", "pie"}) {
      // That compiles the runtime once more.
      if (mode == "pie" && std::getenv("WICK_ALL_BUILDS") == nullptr) continue;
      const TempDir folder;
      output_of({"env", "-C", source_path("tests/e2e/programs/go"), "-u", "GOROOT", "CGO_ENABLED=0", go,
                 "build", "-buildvcs=false", "-buildmode=" + mode, "-o", folder / "whole"});
      output_of({"strip", folder / "whole", "-o", folder / "bare"});
      OpenedProgram program(folder / "bare");
      const Section text = program.file().section(".text").value();
      std::vector<uint64_t> addresses;
      for (uint64_t i = 0; i < text.bytes.size(); i += 101) addresses.push_back(raw(text.address) + i);
      const auto expected = places_by_llvm(folder / "whole", addresses);
      std::vector<uint64_t> differing;
      size_t compared = 0;
      for (size_t i = 0; i < addresses.size(); ++i) {
        const std::vector<SourceFrame> frames = program.frames_at(addresses[i]);
        if (frames.empty() || !frames.back().file.starts_with('/')) continue;  // Padding and wrappers.
        if (places_of(frames) != expected.at(i)) differing.push_back(addresses[i]);
        ++compared;
      }
      // Go 1.19's two tables give a few of its no-ops different lines.
      EXPECT_THAT(differing, testing::SizeIs(testing::Le(compared / 1000))) << go << " " << mode;
      EXPECT_GT(compared, addresses.size() * 8 / 10) << go << " " << mode;
    }
  }
}

TEST(Libc, LinesFromItsDebugPackageAgreeWithLlvmSymbolizer) {
  const std::string path = "/lib/x86_64-linux-gnu/libc.so.6";
  OpenedProgram libc(path, "/usr/lib/debug");
  const Section text = libc.file().section(".text").value();
  std::vector<uint64_t> addresses;
  for (uint64_t i = 0; i < text.bytes.size(); i += 1009) addresses.push_back(raw(text.address) + i);
  const auto expected = places_by_llvm(path, addresses);
  size_t compared = 0;
  for (size_t i = 0; i < addresses.size(); ++i) {
    const std::vector<SourceFrame> frames = libc.frames_at(addresses[i]);
    if (frames.empty() || frames[0].line == 0) continue;
    // LLVM repeats a relative build folder, so its paths have more in front.
    const std::string place = std::filesystem::path(places_of(frames)[0]).filename();
    ASSERT_EQ(frames.size(), expected.at(i).size()) << std::hex << addresses[i];
    ASSERT_THAT(expected.at(i).at(0), testing::EndsWith(place)) << std::hex << addresses[i];
    ++compared;
  }
  EXPECT_GT(compared, addresses.size() * 9 / 10) << "is libc6-dbg installed?";
}

TEST(Libc, APartThatIsInlinedBackHasThePublicNameOfItsFunction) {
  const std::string path = "/lib/x86_64-linux-gnu/libc.so.6";
  OpenedProgram libc(path, "/usr/lib/debug");
  const std::string listing = output_of({"nm", "--dynamic", "--portability", path});
  Extent extent;
  std::string skipped;
  std::istringstream(listing.substr(listing.find("\nstrcasestr@@"))) >> skipped >> skipped >> std::hex >>
      extent.start >> extent.size;
  EXPECT_THAT(libc.names_in(extent), Contains("strcasestr < strcasestr"));  // DWARF has __strcasestr.
}

}  // namespace
}  // namespace wick::test
