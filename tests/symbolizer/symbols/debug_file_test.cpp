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

TEST_F(DebugFiles, GiveOnlyTheirSymbolsWhenDwarfIsTurnedOff) {
  place(aside_, build_id_path());
  EXPECT_THAT(OpenedProgram(stripped_, debug_folder_, SymbolDetail::kSymbolTablesOnly).names_in(add_),
              ElementsAre("shop::Till::add"));
}

}  // namespace
}  // namespace wick::test
