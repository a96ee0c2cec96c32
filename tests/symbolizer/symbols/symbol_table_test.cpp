#include <gmock/gmock.h>

#include <sstream>

#include "tests/support/environment.h"
#include "tests/symbolizer/symbols/opened_program.h"

namespace wick::test {
namespace {

using testing::Contains;
using testing::ElementsAre;

constexpr const char* kLibc = "/lib/x86_64-linux-gnu/libc.so.6";

class AssemblySymbols : public testing::Test {
 protected:
  std::string path_ = built_program("assembly");
  OpenedProgram program_{path_};
};

TEST_F(AssemblySymbols, ThePublicAliasWithoutUnderscoresNamesTheWholeFunction) {
  EXPECT_THAT(program_.names_in(extent_of(path_, "work")), ElementsAre("work"));
}

TEST_F(AssemblySymbols, AnAddressBetweenFunctionsHasNoFrames) {
  const uint64_t next = extent_of(path_, "after_gap").start;
  EXPECT_THAT(program_.names_in({next - 17, 18}), ElementsAre("work", "", "after_gap"));
}

TEST_F(AssemblySymbols, ASymbolWithoutASizeRunsToTheNext) {
  EXPECT_THAT(program_.names_in({extent_of(path_, "sizeless").start, 32}),
              ElementsAre("sizeless", "private"));
}

TEST_F(AssemblySymbols, InAStrippedFileASymbolWithoutASizeDoesNotCoverItsHiddenNeighbour) {
  const TempDir folder;
  output_of({"strip", path_, "-o", folder / "stripped"});
  OpenedProgram stripped(folder / "stripped");
  EXPECT_EQ(stripped.names_at(extent_of(path_, "sizeless").start), "sizeless");
  EXPECT_EQ(stripped.names_at(extent_of(path_, "private").start), "");
}

TEST(SymbolTable, LibcFunctionsHaveTheirPublicNamesWithAndWithoutTheDebugFile) {
  for (const char* folder : {"/nonexistent", "/usr/lib/debug"}) {
    OpenedProgram libc(kLibc, folder, SymbolDetail::kSymbolTablesOnly);
    const std::string listing = output_of({"nm", "--dynamic", "--portability", kLibc});
    for (const std::string name : {"malloc", "free", "read", "fopen", "pthread_mutex_lock"}) {
      uint64_t address = 0;
      std::string skipped;
      std::istringstream(listing.substr(listing.find("\n" + name + "@@"))) >> skipped >> skipped >>
          std::hex >> address;
      EXPECT_EQ(libc.names_at(address + 1), name) << folder;
    }
  }
}

TEST(SymbolTable, TheColdPartOfAFunctionKeepsItsSymbolAsSystemName) {
  const std::string path = built_program("gcc_dwarf5");
  const SourceFrame frame =
      OpenedProgram(path).frames_at(extent_of(path, "_Z14with_cold_parti.cold").start).at(0);
  EXPECT_EQ(frame.function, "with_cold_part");
  EXPECT_EQ(frame.system_name, "_Z14with_cold_parti.cold");
}

TEST(Plt, StubsHaveTheNamesThatObjdumpGivesThem) {
  for (const char* name : {"gcc_dwarf5", "gcc_dwarf4", "gcc_split_plt", "clang_lto_lld"}) {
    OpenedProgram program(built_program(name));
    std::istringstream lines(output_of({"objdump", "--disassemble", built_program(name)}));
    int stubs = 0;
    for (std::string line; std::getline(lines, line);) {
      if (!line.ends_with("@plt>:")) continue;
      const std::string label = line.substr(line.find('<') + 1, line.find('>') - line.find('<') - 1);
      EXPECT_THAT(program.names_in({std::stoull(line, nullptr, 16), 8}), ElementsAre(label)) << name;
      ++stubs;
    }
    EXPECT_GE(stubs, 2) << name;
  }
}

std::vector<std::string> names_in_plt(const std::string& name) {
  OpenedProgram program(built_program(name));
  const Section plt = program.file().section(".plt").value();
  return program.names_in({raw(plt.address), plt.bytes.size()});
}

TEST(Plt, TheLazyHalfOfASplitStubIsNamedAndTheHeaderIsNot) {
  EXPECT_THAT(names_in_plt("gcc_split_plt"), testing::UnorderedElementsAre("", "puts@plt", "strlen@plt"));
}

TEST(Plt, AStaticProgramsStubsAreNamedAfterTheirIndirectFunctions) {
  EXPECT_THAT(names_in_plt("gcc_static"), Contains("strlen@plt"));
}

}  // namespace
}  // namespace wick::test
