// The daemon's side of CPython: detection, the frames of waiting threads, and their names. None needs root.
#include <gmock/gmock.h>

#include <array>
#include <cstring>

#include "bpf/runtimes/python/versions.h"
#include "runtimes/python/code.h"
#include "runtimes/python/worker/detect.h"
#include "runtimes/runtime.h"
#include "symbolizer/elf/elf_file.h"
#include "tests/runtimes/waiting_process.h"

namespace wick::test {
namespace {

using testing::ContainsRegex;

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

TEST(PythonDetection, TakesOnlyAnInterpreter) {
  const auto detect = [](const char* path) {
    return detect_python(ElfFile::open(open_file(path).value()).value());
  };
  EXPECT_TRUE(detect(kPython));
  EXPECT_FALSE(detect("/bin/sh"));
  EXPECT_TRUE(runtime_named_like("/opt/lib/libpython3.12.so.1.0"));
  EXPECT_FALSE(runtime_named_like("/opt/python/bin/java"));
}

TEST(PythonDetection, RefusesUnknownVersionsFreeThreadedBuildsAndOffsetsOutOfRange) {
  wick_python_layout layout{};
  std::array<__u64, WICK_PYTHON_RUNTIME_WORDS> offsets = {WICK_PYTHON_COOKIE};
  const auto accepts = [&](int minor) {
    return wick_make_python_layout(&layout, minor, offsets.data()) != 0;
  };
  EXPECT_TRUE(accepts(13));
  EXPECT_FALSE(accepts(10));
  EXPECT_FALSE(accepts(15));
  offsets[2] = 1;
  EXPECT_FALSE(accepts(13));
  offsets[2] = 0;
  offsets[wick_fields_of_python[2].frame_code] = WICK_PYTHON_FRAME_SIZE;
  EXPECT_FALSE(accepts(13));
}

// A function on line 10, whose name has characters of two bytes.
std::vector<uint8_t> description_with(const std::vector<uint8_t>& lines) {
  const wick_python_code code{.first_line = 10,
                              .sizes = {4, 4, static_cast<__u16>(lines.size())},
                              .widths = {2, 1},
                              .bytes = {0xd4, 0x6b, 0x03, 0x8f, 'a', '.', 'p', 'y'}};
  std::vector<uint8_t> bytes(offsetof(wick_python_code, bytes) + 8);
  std::memcpy(bytes.data(), &code, bytes.size());
  bytes.insert(bytes.end(), lines.begin(), lines.end());
  return bytes;
}

TEST(PythonNames, EachFormOfTheLineTableGivesItsLine) {
  const auto entry = [](int form, int instructions) {
    return static_cast<uint8_t>(0x80 | form << 3 | (instructions - 1));
  };
  const std::vector<uint8_t> description = description_with({
      entry(0, 2), 0,           // The same line.
      entry(12, 1), 0, 0,       // Two lines on.
      entry(15, 1),             // No line.
      entry(13, 1), 64 | 8, 3,  // 100 lines on, in two bytes.
      entry(14, 1), 7, 0, 0, 0  // Three lines back.
  });
  std::vector<uint32_t> lines(7);
  for (uint32_t instruction = 0; instruction < lines.size(); ++instruction)
    lines[instruction] = name_python_frame(description, instruction).at(0).line;
  EXPECT_THAT(lines, testing::ElementsAre(10, 10, 12, 0, 112, 109, 0));
  EXPECT_EQ(name_python_frame(description, 0).at(0), (SourceFrame{"比較", "比較", "a.py", 10, 10}));
}

TEST(PythonNames, ADescriptionThatIsCutShortGivesWhatItHas) {
  const std::vector<uint8_t> description = description_with({0x80, 0});
  EXPECT_EQ(name_python_frame(std::span(description).first(14), 0).at(0),
            (SourceFrame{"比", "比", "", 0, 10}));
  EXPECT_THAT(name_python_frame(std::span(description).first(3), 0), testing::IsEmpty());
}

}  // namespace
}  // namespace wick::test
