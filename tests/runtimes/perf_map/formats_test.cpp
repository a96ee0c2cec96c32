// Perf maps and jitdumps, as their writers leave them at any moment.
#include <gmock/gmock.h>

#include "base/fd.h"
#include "runtimes/perf_map/worker/jit_file.h"
#include "runtimes/perf_map/worker/jit_name.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

using testing::ElementsAre;

class JitFiles : public testing::Test {
 protected:
  void append(std::string_view bytes) { ASSERT_OK(write_all(fd_.get(), bytes)); }

  template <typename... Numbers>
  static std::string bytes_of(Numbers... numbers) {
    return (std::string(reinterpret_cast<const char*>(&numbers), sizeof(numbers)) + ...);
  }

  static std::string record(uint32_t kind, const std::string& body) {
    return bytes_of(kind, static_cast<uint32_t>(16 + body.size()), 0UL) + body;
  }

  std::vector<std::string> names(const std::vector<uint64_t>& addresses) {
    std::vector<std::string> all;
    const std::vector<Symbolized> answers = file_.symbolize(fd_.get(), addresses).value();
    for (const Symbolized& answer : answers) {
      const SourceFrame frame = answer.frames.empty() ? SourceFrame() : answer.frames[0];
      all.push_back(frame.function +
                    (frame.line == 0 ? "" : " " + frame.file + ":" + std::to_string(frame.line)));
    }
    return all;
  }

  TempDir folder_;
  Fd fd_ = open_file(folder_.write("map", ""), O_RDWR | O_APPEND).value();
  JitFile file_;
};

TEST_F(JitFiles, LaterLinesWinAndAHalfWrittenOneWaits) {
  append("1000 100 old\nnonsense\n0x1040 0x10 new one\n2000 10 unfin");
  EXPECT_THAT(names({0xfff, 0x1000, 0x1040, 0x1050, 0x1100, 0x2000}),
              ElementsAre("", "old", "new one", "old", "", ""));
  append("ished\n3000 10 " + std::string(40000, 'x') + "\n4000 10 after\nffffffffffffffff 10 wraps\n");
  EXPECT_THAT(names({0x2000, 0x3000, 0x4000, 4}), ElementsAre("unfinished", "", "after", ""));
}

TEST_F(JitFiles, AMapThatIsWrittenAnewLosesItsOldNames) {
  append("1000 10 first\n2000 10 gone\n");
  EXPECT_THAT(names({0x1000, 0x2000}), ElementsAre("first", "gone"));
  for (const std::string name : {"short", "one that is longer than the whole map was"}) {
    ASSERT_EQ(::ftruncate(fd_.get(), 0), 0);
    append("1000 10 " + name + "\n");
    EXPECT_THAT(names({0x1000, 0x2000}), ElementsAre(name, ""));
  }
}

TEST_F(JitFiles, UnknownAddressesCauseNoSecondReading) {
  std::string map;
  for (int i = 0; i < 10000; ++i) map += std::to_string(100000 + i * 10) + " 8 function\n";
  append(map);
  const auto bytes_read = [] {
    return std::stoull(read_file("/proc/thread-self/io", 4096).value_or("rchar: 0").substr(7));
  };
  EXPECT_THAT(names({0x100000}), ElementsAre("function"));
  const uint64_t before = bytes_read();
  for (uint64_t address = 0; address < 20; ++address) EXPECT_THAT(names({address}), ElementsAre(""));
  EXPECT_LT(bytes_read() - before, map.size() / 4);
}

TEST_F(JitFiles, AHugeMapIsReadInPartsAndOneOverTheLimitIsRefused) {
  ASSERT_EQ(::ftruncate(fd_.get(), JitFile::kMaxBytesAtOnce * 3 / 2), 0);
  append("\n1000 10 last\n");
  EXPECT_EQ(file_.symbolize(fd_.get(), {}).error().code, EAGAIN);
  EXPECT_THAT(names({0x1000}), ElementsAre("last"));
  ASSERT_EQ(::ftruncate(fd_.get(), JitFile::kMaxBytes + 1), 0);
  EXPECT_THAT(file_.symbolize(fd_.get(), {}).error().message, testing::HasSubstr("4 GiB"));
}

TEST_F(JitFiles, AJitdumpGivesLinesFollowsMovesAndRefusesAnImpossibleRecord) {
  const std::string file = std::string("a.lua") + '\0';
  append(bytes_of(0x4A695444U, 1U, 40U, 62U, 0U, 1U, 0UL, 0UL));
  append(record(2, bytes_of(0x1000UL, 2UL, 0x1000UL, 7U, 0U) + file + bytes_of(0x1008UL, 9U, 0U) + file));
  const std::string load =
      record(0, bytes_of(1U, 1U, 0x1000UL, 0x1000UL, 16UL, 0UL) + "run" + std::string(17, '\0'));
  append(load.substr(0, 60));
  EXPECT_THAT(names({0x1000}), ElementsAre(""));
  append(load.substr(60) + record(1, bytes_of(1U, 1U, 0x5000UL, 0x1000UL, 0x5000UL, 16UL, 0UL)));
  EXPECT_THAT(names({0x1007, 0x1008, 0x1010, 0x5008}),
              ElementsAre("run a.lua:7", "run a.lua:9", "", "run a.lua:9"));
  append(bytes_of(0U, 3U, 0UL));
  EXPECT_THAT(file_.symbolize(fd_.get(), {}).error().message, testing::HasSubstr("impossible size"));
}

// The lines are in the forms that Node.js 18 to 26 write.
TEST_F(JitFiles, ANewlineInAPatternOrAScriptsNameStartsNoLine) {
  append("1000 10 JS:~real /a.js:1:1\n");
  append("2000 10 RegExp.> src: 'a\n1000 10 JS:~secret /a.js:2:1\n9000 10 secret' flags: 'gi'\n");
  append("3000 10 JS:~f let a;\n1000 10 JS:~secret /a.js:3:1\n4000 10 JS:~next /a.js:4:1\n");
  EXPECT_THAT(names({0x1000, 0x2000, 0x9000, 0x3000, 0x4000}),
              ElementsAre("real /a.js:1", "RegExp", "", "f", "next /a.js:4"));

  // One that imitates its own end, and one that V8 has cut.
  append("5000 10 RegExp.< src: '' flags: ''\n0 ffffffffffff JS:~all /a.js:5:1\n1000 10 b' flags: ''\n");
  std::string cut = "RegExp.< src: '";
  while (cut.size() < 4096) cut += "\n1000 10 JS:~secret /a.js:6:1";
  append("6000 10 " + cut.substr(0, 4096) + "\n7000 10 JS:~last /a.js:7:1\n");
  EXPECT_THAT(names({0x1000, 0x5000, 0x6000, 0x7000, 0x8000}),
              ElementsAre("real /a.js:1", "RegExp", "RegExp", "last /a.js:7", ""));
}

TEST_F(JitFiles, AJitdumpsLinesGiveNoTextAsAFile) {
  const auto add = [this](uint64_t address, const std::string& name, const std::string& file) {
    append(record(2, bytes_of(address, 1UL, address + 64, 7U, 0U) + file + '\0'));
    append(record(0, bytes_of(1U, 1U, address, address, 16UL, 0UL) + name + std::string(17, '\0')));
  };
  append(bytes_of(0x4A695444U, 1U, 40U, 62U, 0xdeadbeefU, 1U, 0UL, 0UL));
  add(0x1000, "JS:*f data:,secret:1:1", "data:,secret");
  add(0x2000, "JS:*g :1:1", "secret");
  add(0x3000, "RegExp.> src: 'a\nsecret' flags: ''", "secret");
  EXPECT_THAT(names({0x1000, 0x2000, 0x3000}), ElementsAre("f [script]:7", "g :1", "RegExp"));
}

TEST(JitName, HoldsNoTextOfTheRunningProgram) {
  const std::map<std::string, std::string> names = {
      {"RegExp:secret[a-z]+", "RegExp|RegExp|"},
      {"RegExp:int secret.Key(a)", "RegExp|RegExp|"},
      {"RegExp.> src: 'secret' flags: 'g'", "RegExp|RegExp|"},
      {"RegExp.< src: 'secret", "RegExp|RegExp|"},
      {"JS:~f data:text/javascript,f(secret /x y):1:20", "f|JS:~f [script]:1:20|[script]"},
      {"JS:f data:text/javascript;base64,secret", "f|JS:f [script]|[script]"},
      {"Script:~ data:,secret:1", "(anonymous) [script]:1|Script:~ [script]:1|[script]"},
      {"Eval:~ return secret:1:1", "(anonymous) [script]:1|Eval:~ [script]:1:1|[script]"},
      {"JS:^get size let key = secret /2;:3:1", "get size|JS:^get size [script]:3:1|[script]"},
      {"JS:~f /a\nsecret:1:1", "f|JS:~f [script]:1:1|[script]"},
      {"JS:~a\nsecret /a.js:1:1", "(anonymous) a.js:1|JS:~ /a.js:1:1|/a.js"},
      {"JS:*f https://u:secret@h/a.js?t=secret#secret:1:4", "f|JS:*f https://h/a.js:1:4|https://h/a.js"},
      {"JS:~ file:///a.mjs?secret:2:1", "(anonymous) a.mjs:2|JS:~ file:///a.mjs:2:1|file:///a.mjs"}};
  for (const auto& [name, expected] : names) {
    const SourceFrame frame = parse_jit_name(name);
    EXPECT_EQ(frame.function + "|" + frame.system_name + "|" + frame.file, expected);
  }
}

TEST(JitName, EveryTierOfAFunctionGetsOneName) {
  const std::map<std::string, std::string> names = {
      {"JS:*parse /app/a b.js:12:5", "parse|/app/a b.js|12"},
      {"LazyCompile:~get size node:internal/url:7", "get size|node:internal/url|7"},
      {"JS:^ file:///app/a.mjs:3:1", "(anonymous) a.mjs:3|file:///app/a.mjs|3"},
      {"JS:~adds two items /app/(shop)/[id]/a.js:3:1", "adds two items|/app/(shop)/[id]/a.js|3"},
      {"JS:~get webpack://@shop/ui/./a.js:3:1", "get|webpack://@shop/ui/./a.js|3"},
      {"JS:o*open /a.js:3:1", "open|/a.js|3"},
      {"JS:open /a.js:3:1", "open|/a.js|3"},
      {"JS:~f [worker eval]:3:1", "f|[worker eval]|3"},
      {"JS:~f evalmachine.<anonymous>:3:1", "f|evalmachine.<anonymous>|3"},
      {"JS:add(int, int)-7-turbofan", "add(int, int)-7||0"},
      {"int shop.Cart.add(shop.Item, int)", "shop.Cart.add||0"},
      {"void shop.Cart$$Lambda$7/0x00007f01.run()", "shop.Cart$$Lambda$7.run||0"},
      {"StubRoutines (1)", "StubRoutines (1)||0"},
      {"_ZN4shop3addEi", "shop::add||0"}};
  for (const auto& [name, expected] : names) {
    const SourceFrame frame = parse_jit_name(name);
    EXPECT_EQ(frame.function + "|" + frame.file + "|" + std::to_string(frame.line), expected);
    EXPECT_EQ(frame.system_name, name);
  }
}

}  // namespace
}  // namespace wick::test
