// Files that are an engine, but of a version that Wick does not know.
#include <gtest/gtest.h>

#include "runtimes/runtime.h"
#include "symbolizer/elf/elf_file.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

std::optional<wick_runtime_facts> facts_of(const std::string& path) {
  return runtime_parsers().detect(ElfFile::open(open_file(path).value()).value());
}

TEST(UnknownEngine, IsRecognisedWithItsVersion) {
  for (const auto& [program, version] : {std::pair("unknown_v8", "V8 99.7"), {"unknown_jvm", "HotSpot 99"}}) {
    const wick_runtime_facts facts = facts_of(build_path("tests/runtimes/engines/") + program).value();
    EXPECT_EQ(unknown_version_in(&facts), version);
  }
  EXPECT_FALSE(facts_of("/bin/sh"));
}

}  // namespace
}  // namespace wick::test
