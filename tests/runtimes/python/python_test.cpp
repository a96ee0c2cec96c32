// The daemon's side of CPython: detection, the frames of waiting threads, and their names. None needs root.
#include <gmock/gmock.h>

#include "tests/runtimes/interpreters/description.h"
#include "tests/runtimes/waiting_process.h"

namespace wick::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;

constexpr const char* kPython = "/usr/bin/python3";

constexpr const char* kScript = R"(import _thread, os, time
def Größe(ready):
    ready.release()
    time.sleep(1000)
def key(_):
    ready = _thread.allocate_lock()
    ready.acquire()
    _thread.start_new_thread(Größe, (ready,))
    ready.acquire()
    os.write(1, b"\n"); time.sleep(1000)
class Shop:
    def sort(self):
        sorted([1], key=key)
Shop().sort()
)";

TEST(PythonReader, EachWaitingThreadHasItsOwnFramesUnderTheCallsThatRunThem) {
  const WaitingProcess python({kPython, "-c", kScript});
  const std::vector<NamedStack> stacks = python.stacks();
  ASSERT_EQ(stacks.size(), 2U);
  EXPECT_EQ(stacks[0].interpreted, ";<module>:14;Shop.sort:13;key:10;");
  EXPECT_THAT(stacks[0].all,
              ContainsRegex(
                  ";_PyEval_EvalFrameDefault;<module>:14;Shop.sort:13;.*;_PyEval_EvalFrameDefault;key:10;"));
  EXPECT_EQ(stacks[1].interpreted, ";Größe:4;");
  for (const NamedStack& stack : stacks) EXPECT_EQ(stack.end, WICK_END_ROOT) << stack.all;
}

TEST(PythonDetection, GoesByTheFilesOwnName) {
  EXPECT_TRUE(runtime_named_like("/opt/lib/libpython3.12.so.1.0"));
  EXPECT_FALSE(runtime_named_like("/opt/python/bin/java"));
}

// A function on line 10, whose name has characters of two bytes.
MadeUpDescription description_with(int minor, const std::vector<uint8_t>& table) {
  return MadeUpDescription()
      .number(minor)
      .number(10)
      .text("\xd4\x6b\x03\x8f", 2)
      .text("a.py")
      .text(std::string(table.begin(), table.end()));
}

std::vector<uint32_t> lines_of(const MadeUpDescription& description, size_t instructions) {
  std::vector<uint32_t> lines(instructions);
  for (uint32_t i = 0; i < instructions; ++i) lines[i] = description.named_by("[python]", i).line;
  return lines;
}

TEST(PythonNames, EachFormOfTheLineTableGivesItsLine) {
  const auto entry = [](int form, int instructions) {
    return static_cast<uint8_t>(0x80 | form << 3 | (instructions - 1));
  };
  const std::vector<uint8_t> table = {
      entry(0, 2),  0,               // The same line.
      entry(12, 1), 0,      0,       // Two lines on.
      entry(15, 1),                  // No line.
      entry(13, 1), 64 | 8, 3,       // 100 lines on, in two bytes.
      entry(14, 1), 7,      0, 0, 0  // Three lines back.
  };
  EXPECT_THAT(lines_of(description_with(11, table), 7), ElementsAre(10, 10, 12, 0, 112, 109, 0));
  EXPECT_EQ(description_with(11, table).named_by("[python]", 0),
            (SourceFrame{"比較", "比較", "a.py", 10, 10}));
}

TEST(PythonNames, OlderTablesHavePairsOfBytes) {
  // Two instructions on the next line, one 130 lines on, and then back by three. 3.10 ends without a line.
  EXPECT_THAT(lines_of(description_with(9, {0, 1, 4, 127, 0, 3, 2, 0xfd}), 5),
              ElementsAre(11, 11, 141, 138, 138));
  EXPECT_THAT(lines_of(description_with(10, {4, 1, 0, 127, 2, 3, 2, 0xfd, 2, 0x80}), 5),
              ElementsAre(11, 11, 141, 138, 0));
}

}  // namespace
}  // namespace wick::test
