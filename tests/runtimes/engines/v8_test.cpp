// V8's steps and names, on a made-up heap.
#include "tests/runtimes/engines/made_up/v8.h"

#include <gmock/gmock.h>

#include "bpf/runtimes/v8/functions.h"

namespace wick::test {
namespace {

TEST(V8Varint, EndsAtTheFirstByteWithoutItsTopBit) {
  const auto taken = [](uint64_t size, uint64_t number) { return size << 56 | number; };
  EXPECT_EQ(wick_v8_varint(0xffff00), taken(1, 0));
  EXPECT_EQ(wick_v8_varint(0x017f), taken(1, 127));
  EXPECT_EQ(wick_v8_varint(0xff0180), taken(2, 128));
  EXPECT_EQ(wick_v8_varint(0x7f268ee5), taken(3, 624485));
  EXPECT_EQ(wick_v8_varint(0x01808080808080), taken(7, 1ULL << 42));
  EXPECT_EQ(wick_v8_varint(UINT64_MAX), taken(8, (1ULL << 56) - 1));
}

// The fuzzer starts from this stack.
TEST(MadeUpJs, FramesOfEachKindLeadToTheRoot) {
  for (const V8Version version : kV8Versions) {
    for (const bool is_interrupted : {false, true}) {
      SCOPED_TRACE(version.major);
      MadeUpV8 v8(version);
      v8.fill();
      const EngineStack stack = v8.walk(is_interrupted);
      EXPECT_EQ(stack.chain(),
                ";main:2;[native]:0;baseline:3;zero:0;one:0;inner:13;RegExp:0;"
                "(anonymous) π.js:1:4;inner:12;inner:14;");
      EXPECT_EQ(stack.end, WICK_END_ROOT);
      EXPECT_EQ(stack.frames.at(0).file, "/app/b.js");
    }
  }
}

TEST(MadeUpJs, BaselineCodeHasNoLineRatherThanAWrongOneWhileTheSizesOfBytecodesAreReclaimed) {
  MadeUpV8 v8;
  const uint64_t script = v8.script(v8.string("a.js"), v8.string("a\nb\nc"));
  v8.run_baseline(v8.function(script, v8.string("f")), {{0, 0}, {4, 4}}, 28);
  v8.reclaim_bytecode_sizes();
  EXPECT_EQ(v8.walk().chain(), ";f:0;");
  EXPECT_EQ(v8.walk().chain(), ";f:3;");
}

class ScriptLines : public testing::Test {
 protected:
  // Of the characters at these offsets.
  std::vector<uint32_t> lines(uint64_t source, const std::vector<int>& offsets, int lines_before = 0) {
    const uint64_t script = v8_.script(v8_.string("a.js"), source, lines_before);
    const uint64_t function = v8_.function(script, v8_.string("f"), 0, 1 << 20);
    for (const int offset : offsets) v8_.interpret(function, {{0, offset}});
    std::vector<uint32_t> found;
    for (const SourceFrame& frame : v8_.walk().frames) found.insert(found.begin(), frame.line);
    return found;
  }

  MadeUpV8 v8_;
};

using testing::ElementsAre;

TEST_F(ScriptLines, EndAtEachOfJavaScriptsLineEnds) {
  EXPECT_THAT(lines(v8_.string("a\nb\r\nc\rd\n\ne"), {0, 1, 2, 4, 5, 7, 9, 10}),
              ElementsAre(1, 1, 2, 2, 3, 4, 5, 6));
}

TEST_F(ScriptLines, OfTwoByteTextCountUnits) {
  // The two letters have the bytes of line ends.
  EXPECT_THAT(lines(v8_.string(u"a\u2028b\u2029\u0a0a\u010d\U0001f600\nc"), {0, 2, 4, 7, 9}),
              ElementsAre(1, 2, 3, 3, 4));
}

TEST_F(ScriptLines, AreRightInALongScript) {
  // The line end lies across two reads, and the last offset is too large for a frame's position.
  const std::string source = std::string(16383, ' ') + "\r\n" + std::string(300'000, ' ') + "\nx";
  EXPECT_THAT(lines(v8_.external(source), {16384, 16385, 316385, 316386}), ElementsAre(1, 2, 2, 3));
}

TEST_F(ScriptLines, CountFromTheScriptsFirstLine) {
  EXPECT_THAT(lines(v8_.string("a\nb"), {0, 2}, 100), ElementsAre(101, 102));
}

TEST_F(ScriptLines, BeforeTheFirstAreUnknown) {
  EXPECT_THAT(lines(v8_.string("a\nb\nc"), {0, 4}, -2), ElementsAre(0, 1));
}

TEST_F(ScriptLines, OfASliceBeginWithIt) {
  EXPECT_THAT(lines(v8_.slice(v8_.string("\n\n\na\nb\n"), 3, 3), {0, 2}), ElementsAre(1, 2));
}

TEST_F(ScriptLines, AreUnknownWithoutASource) { EXPECT_THAT(lines(v8_.undefined(), {0}), ElementsAre(0)); }

// Of a function whose name and script's name `make` returns.
SourceFrame frame_named(const std::function<uint64_t(MadeUpV8&)>& make) {
  MadeUpV8 v8;
  const uint64_t name = make(v8);
  v8.interpret(v8.function(v8.script(name, v8.string("text")), name));
  return v8.walk().frames.at(0);
}

std::string name_of(std::u16string_view units) {
  return frame_named([&](MadeUpV8& v8) { return v8.string(units); }).function;
}

std::string file_of(std::string_view name) {
  return frame_named([&](MadeUpV8& v8) { return v8.string(name); }).file;
}

TEST(JsNames, JoinTheirPiecesInOrder) {
  const SourceFrame frame = frame_named([](MadeUpV8& v8) {
    const uint64_t left =
        v8.rope(v8.rope(v8.string("caf\xe9"), v8.string("")), v8.thin(v8.string(u"_\xd83d")));
    return v8.rope(left, v8.rope(v8.string(u"\xde00_"), v8.slice(v8.external("the end."), 4, 3)));
  });
  EXPECT_EQ(frame.function, "café_😀_end");
}

TEST(JsNames, HalfASurrogatePairCostsNoOtherLetter) {
  EXPECT_EQ(name_of(u"a\xd83dz"), "a\ufffdz");
  EXPECT_EQ(name_of(u"a\xde00z"), "a\ufffdz");
  EXPECT_EQ(name_of(u"a\xd83d"), "a\ufffd");
}

TEST(JsNames, StayText) { EXPECT_EQ(name_of(u"a\x1b[2J\u202e"), "a\\x1b[2J\\u202e"); }

TEST(JsNames, AreCutIfTheyAreLong) { EXPECT_EQ(name_of(std::u16string(5000, u'x')), std::string(512, 'x')); }

TEST(JsNames, ARopeThatHoldsItselfEnds) {
  const SourceFrame frame = frame_named([](MadeUpV8& v8) {
    const uint64_t rope = v8.rope(0, 0);
    v8.heap.put(rope - 1 + WICK_V8_STRING_DATA, rope);
    return rope;
  });
  EXPECT_EQ(frame.function, "(anonymous)");
}

TEST(JsNames, OfAScriptHaveNoSecret) {
  EXPECT_EQ(file_of("https://me:hunter2@host/a.js?key=hunter2"), "https://host/a.js");
  EXPECT_EQ(file_of("login('hunter2')"), "[script]");
  EXPECT_EQ(file_of("/a/.test(b)\nhunter2"), "[script]");
}

TEST(JsNames, AUrlWhoseEndCannotBeReadIsLeftOut) {
  const auto url = [](MadeUpV8& v8) { return v8.rope(v8.string("https://me:hunter2"), 1); };
  EXPECT_EQ(frame_named(url).file, "");
}

TEST(JsNames, AScriptWithoutOneHasNoFile) {
  MadeUpV8 v8;
  const uint64_t script = v8.script(v8.undefined(), v8.string(std::string(2000, 'x')));
  v8.interpret(v8.function(script, v8.string("f")));
  EXPECT_EQ(v8.walk().frames.at(0).file, "");
}

TEST(WorkLimit, CountsSingleReadsToo) {
  const auto end_with = [](int frames) {
    MadeUpV8 v8;
    uint64_t name = v8.string("a");
    for (int piece = 0; piece < 40; ++piece) name = v8.rope(v8.string("a"), name);
    const uint64_t function = v8.function(v8.script(name, name), name);
    std::vector<MadeUpV8::Inlining> inlinings;
    for (int caller = -1; caller < 29; ++caller) inlinings.push_back({function, {0, 0, caller}});
    while (frames-- > 0) v8.run_optimised(function, {{0, 0, 29}}, inlinings, 40);
    return v8.walk().end;
  };
  EXPECT_EQ(end_with(1), WICK_END_ROOT);
  EXPECT_EQ(end_with(30), WICK_END_TOO_COSTLY);
}

}  // namespace
}  // namespace wick::test
