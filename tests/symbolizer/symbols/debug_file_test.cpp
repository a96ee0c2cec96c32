#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/environment.h"
#include "tests/symbolizer/symbols/opened_program.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

// A stripped program, with its debug information set aside in a place where nothing looks.
class DebugFiles : public testing::Test {
 protected:
  DebugFiles() {
    output_of({"objcopy", "--only-keep-debug", original_, aside_});
    output_of({"strip", original_, "-o", stripped_});
  }

  void place(const std::string& file, const fs::path& where) {
    fs::create_directories(where.parent_path());
    fs::copy_file(file, where);
  }

  std::string build_id_path() {
    const std::string id = OpenedProgram(original_).file().build_id();
    return debug_folder_ + "/.build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug";
  }

  void link_to(const std::string& file) { output_of({"objcopy", "--add-gnu-debuglink", file, stripped_}); }

  void share_with_dwz(const std::string& link) {
    fs::copy_file(aside_, folder_ / "twin");
    output_of({"dwz", "-m", folder_ / "shared", "-M", link, aside_, folder_ / "twin"});
    place(aside_, build_id_path());
  }

  void add_mini_debug_info(const std::string& file) {
    output_of({"xz", "-0", "--keep", "--force", file});
    output_of({"objcopy", "--add-section", ".gnu_debugdata=" + file + ".xz", stripped_});
  }

  std::vector<std::string> names() { return OpenedProgram(stripped_, debug_folder_).names_in(add_); }

  TempDir folder_;
  std::string original_ = built_program("gcc_dwarf5");
  std::string aside_ = folder_ / "aside";
  std::string stripped_ = folder_ / "program";
  std::string debug_folder_ = folder_ / "debug";
  Extent add_ = extent_of(original_, "_ZN4shop4Till3addEi");
  std::vector<std::string> all_names_ = OpenedProgram(original_).names_in(add_);
};

TEST_F(DebugFiles, AreFoundByBuildId) {
  EXPECT_THAT(names(), ElementsAre(""));
  place(aside_, build_id_path());
  EXPECT_EQ(names(), all_names_);
}

TEST_F(DebugFiles, OneWithoutItsProgramGivesTheSameFrames) {
  const auto open_nothing = [](const DebugPath&) { return Fd(); };
  FileSymbolizer alone(open_file(aside_).and_then(ElfFile::open).value(), stripped_, open_nothing,
                       SymbolDetail::kFull, true);
  OpenedProgram whole(original_);
  ASSERT_GT(all_names_.size(), 1);
  for (uint64_t address = add_.start; address < add_.start + add_.size; ++address)
    EXPECT_EQ(alone.symbolize(FileOffset{address}).frames, whole.frames_at(address)) << address;
}

TEST_F(DebugFiles, OneWithAnotherBuildIdIsIgnored) {
  place(built_program("gcc_gc_sections"), build_id_path());
  EXPECT_THAT(names(), ElementsAre(""));
}

TEST_F(DebugFiles, AreFoundByLinkInEachOfItsThreePlaces) {
  fs::copy_file(aside_, folder_ / "linked");
  link_to(folder_ / "linked");
  fs::remove(folder_ / "linked");
  for (const std::string& where :
       {folder_ / "linked", folder_ / ".debug/linked", debug_folder_ + (folder_ / "linked")}) {
    place(aside_, where);
    EXPECT_EQ(names(), all_names_) << where;
    fs::remove(where);
  }
}

TEST_F(DebugFiles, ALinkedFileWithAnotherChecksumIsIgnored) {
  link_to(aside_);
  fs::resize_file(aside_, fs::file_size(aside_) + 1);
  EXPECT_THAT(names(), ElementsAre(""));
}

TEST_F(DebugFiles, MayBeCompressed) {
  for (const std::string format : {"zlib", "zlib-gnu", "zstd"}) {
    output_of({"objcopy", "--compress-debug-sections=" + format, aside_, folder_ / format});
    place(folder_ / format, build_id_path());
    EXPECT_EQ(names(), all_names_) << format;
    fs::remove(build_id_path());
  }
}

TEST_F(DebugFiles, DamagedCompressedDwarfLeavesTheSymbolTable) {
  output_of({"objcopy", "--compress-debug-sections=zlib", aside_});
  const OpenedProgram debug(aside_);
  std::string bytes = read_file(aside_, 1 << 20).value();
  bytes.at(debug.file().section(".debug_info")->bytes.data() - debug.file().bytes().data() + 100) ^= 0x55;
  place(folder_.write("damaged", bytes), build_id_path());
  EXPECT_THAT(names(), ElementsAre("shop::Till::add"));
}

TEST_F(DebugFiles, ADamagedLineTableLeavesFunctionsAndInlinedCalls) {
  const OpenedProgram debug(aside_);
  const std::string bytes = read_file(aside_, 1 << 20).value();
  const std::span<const uint8_t> table = debug.file().section(".debug_line")->bytes;
  ASSERT_GT(table.size(), 100);
  for (size_t i = 0; i < table.size(); ++i) {
    for (const char value : {'\0', '\xff'}) {
      std::string damaged = bytes;
      damaged.at(table.data() - debug.file().bytes().data() + i) = value;
      fs::remove(build_id_path());
      place(folder_.write("damaged", damaged), build_id_path());
      ASSERT_EQ(names(), all_names_) << i;
    }
  }
}

TEST_F(DebugFiles, ADwzFileIsFoundInTheDebugFolder) {
  share_with_dwz("/usr/lib/debug/.dwz/shared.debug");
  EXPECT_THAT(names(), ElementsAre("shop::Till::add"));
  place(folder_ / "shared", debug_folder_ + "/.dwz/shared.debug");
  EXPECT_EQ(names(), all_names_);
}

TEST_F(DebugFiles, ADwzFileIsFoundRelativeToTheDebugFile) {
  share_with_dwz("../../.dwz/shared.debug");
  place(folder_ / "shared", debug_folder_ + "/.dwz/shared.debug");
  EXPECT_EQ(names(), all_names_);
}

TEST_F(DebugFiles, WithoutThemEveryAddressOfAFunctionHasItsModuleAndStart) {
  // Its file offsets are not its addresses.
  const std::string original = built_program("gcc_dwarf4");
  output_of({"strip", original, "-o", stripped_});
  const Extent add = extent_of(original, "_ZN4shop4Till3addEi");
  OpenedProgram program(stripped_);
  const std::vector<SourceFrame> expected{{.function = fmt::format("program+{:#x}", add.start - 0x400000)}};
  for (uint64_t i = 0; i < add.size; ++i) ASSERT_EQ(program.frames_at(add.start + i), expected);
  EXPECT_TRUE(expected[0].is_made_up());
  EXPECT_NE(program.frames_at(add.start + add.size), expected);
}

TEST_F(DebugFiles, MiniDebugInfoGivesFunctions) {
  output_of({"objcopy", "--strip-all", "--keep-symbol=_ZN4shop4Till3addEi", aside_});
  add_mini_debug_info(aside_);
  EXPECT_THAT(names(), ElementsAre("shop::Till::add"));
}

TEST_F(DebugFiles, MiniDebugInfoThatIsABombIsIgnored) {
  fs::resize_file(aside_, 8 << 20);
  add_mini_debug_info(aside_);
  EXPECT_THAT(names(), ElementsAre(""));
}

// A program with its .dwo file, moved away from where they were built.
class SplitDwarfFiles : public testing::TestWithParam<const char*> {
 protected:
  SplitDwarfFiles() {
    build(folder_ / "built", "-O2");
    fs::rename(folder_ / "built", folder_ / "moved");
  }

  static void build(const std::string& folder, const std::string& flag) {
    fs::create_directory(folder);
    output_of({"env", "-C", folder, "clang-19", flag, GetParam(), "-gsplit-dwarf", "-fno-exceptions", "-o",
               "app", source_path("tests/symbolizer/symbols/programs/sample.cpp")});
  }

  std::vector<std::string> names() {
    return OpenedProgram(program_).names_in(extent_of(program_, "_ZN4shop4Till3addEi"));
  }
  bool has_inlined_calls() { return names().size() > 1; }

  TempDir folder_;
  std::string program_ = folder_ / "moved/app";
  std::string dwo_ = folder_ / "moved/app-sample.dwo";
};

TEST_P(SplitDwarfFiles, AreFoundBesideTheProgramAndLinesNeedNone) {
  EXPECT_TRUE(has_inlined_calls());
  fs::remove(dwo_);
  EXPECT_THAT(names(), ElementsAre("shop::Till::add"));
  EXPECT_NE(OpenedProgram(program_).frames_at(extent_of(program_, "main").start).at(0).line, 0);
}

TEST_P(SplitDwarfFiles, OneOfAnotherBuildIsIgnored) {
  build(folder_ / "other", "-O0");
  fs::rename(folder_ / "other/app-sample.dwo", dwo_);
  EXPECT_THAT(names(), ElementsAre("shop::Till::add"));
}

TEST_P(SplitDwarfFiles, APackageWithADamagedIndexGivesTheRightCallsOrNone) {
  const std::vector<std::string> all = names();
  const std::string package = program_ + ".dwp";
  output_of({"llvm-dwp-19", dwo_, "-o", package});
  fs::remove(dwo_);
  ASSERT_EQ(names(), all);

  const Extent add = extent_of(program_, "_ZN4shop4Till3addEi");
  const std::string bytes = read_file(package, 1 << 20).value();
  const ElfFile file = ElfFile::open(memory_file(bytes).value()).value();
  const std::span<const uint8_t> index = file.section(".debug_cu_index")->bytes;
  for (size_t i = 3; i < index.size(); i += 4) {
    std::string damaged = bytes;
    damaged.at(index.data() - file.bytes().data() + i) ^= 0x7f;
    folder_.write("moved/app.dwp", damaged);
    EXPECT_THAT(OpenedProgram(program_).names_in(add), testing::AnyOf(all, ElementsAre("shop::Till::add")))
        << i;
  }
}

INSTANTIATE_TEST_SUITE_P(Versions, SplitDwarfFiles, testing::Values("-gdwarf-4", "-gdwarf-5"));

TEST_F(DebugFiles, GiveOnlyTheirSymbolsWhenDwarfIsTurnedOff) {
  place(aside_, build_id_path());
  EXPECT_THAT(OpenedProgram(stripped_, debug_folder_, SymbolDetail::kSymbolTablesOnly).names_in(add_),
              ElementsAre("shop::Till::add"));
}

}  // namespace
}  // namespace wick::test
