// HotSpot's steps and names, on a made-up JVM.
#include <gmock/gmock.h>

#include "bpf/runtimes/hotspot/methods.h"
#include "tests/runtimes/engines/made_up/jvm.h"

namespace wick::test {
namespace {

TEST(Unsigned5, HasZeroBytesOnlyBeforeJava20) {
  struct Case {
    uint64_t version, bytes, size, number;
  };
  for (const auto& [version, bytes, size, number] : std::to_array<Case>({
           {17, 0xff00, 1, 0},
           {17, 0xffbf, 1, 191},
           {17, 0xff00c0, 2, 192},
           {17, 0xbfff, 2, 255 + 191 * 64},
           {17, 0x00c0c0, 3, 192 + 192 * 64},
           {17, 0xfffcfcfcfcff, 5, UINT32_MAX},
           {21, 0xff01, 1, 0},
           {21, 0xffbf, 1, 190},
           {21, 0xff01c0, 2, 191},
           {21, 0x01c0c0, 3, 191 + 191 * 64},
       }))
    EXPECT_EQ(wick_unsigned5(bytes, version), size << 32 | number) << version << " " << std::hex << bytes;
}

class MadeUpJava : public testing::TestWithParam<uint16_t> {};
INSTANTIATE_TEST_SUITE_P(, MadeUpJava, testing::ValuesIn(kJavaVersions), testing::PrintToStringParamName());

// The fuzzer starts from this stack.
TEST_P(MadeUpJava, FramesOfEachKindLeadToTheRoot) {
  const std::string chunk =
      "jdk.internal.vm.Continuation.enterSpecial:0;app.Work.main:11;app.Work$$Lambda.run:22;app.Work.inner:"
      "30;";
  MadeUpJvm jvm(GetParam());
  jvm.fill();
  const EngineStack stack = jvm.walk();
  EXPECT_EQ(stack.chain(), ";app.Work.main:400;" + (GetParam() >= 21 ? chunk : "") +
                               "app.Work$$Lambda.run:22;app.Work.inner:30;[a stub]:0;app.Work.inner:31;"
                               "app.Work$$Lambda.run:22;app.Work.inner:31;");
  EXPECT_EQ(stack.end, WICK_END_ROOT);
  EXPECT_EQ(stack.thread, "a-thread-with-a-long-name");
}

TEST_P(MadeUpJava, ABytecodeHasTheLineOfTheNearestEntryBeforeIt) {
  MadeUpJvm jvm(GetParam());
  // Small steps, large ones, and steps back in both columns.
  const uint64_t method = jvm.method("A", "f", {{0, 5}, {3, 6}, {500, 40000}, {40, 2}, {900, 7}});
  for (const int bytecode : {0, 2, 3, 39, 40, 499, 500, 999}) jvm.interpret({method, bytecode});
  const EngineStack stack = jvm.walk();
  EXPECT_EQ(stack.chain(), ";A.f:5;A.f:5;A.f:6;A.f:6;A.f:2;A.f:2;A.f:40000;A.f:7;");
  EXPECT_EQ(stack.frames.at(0).start_line, 5);
}

TEST_P(MadeUpJava, APcBetweenSafepointsHasOnlyWhatBothShare) {
  const auto chain_at = [](uint32_t offset, bool is_interrupted, bool has_all_scopes = false) {
    MadeUpJvm jvm(GetParam());
    jvm.set(WICK_HAS_ALL_SCOPES, has_all_scopes ? 1 : 0);
    const uint64_t a = jvm.method("A", "a", {{0, 10}, {10, 11}});
    const uint64_t b = jvm.method("A", "b", {{0, 20}, {10, 21}});
    const uint64_t c = jvm.method("A", "c", {{0, 30}});
    const uint64_t d = jvm.method("A", "d", {{0, 40}});
    jvm.run(jvm.compile(a, {{20, {{c, 0}, {b, 1}, {a, 1}}},
                            {40, {{c, 5}, {b, 1}, {a, 1}}},
                            {60, {{d, 0}, {b, 2}, {a, 1}}},
                            {80, {{d, 0}, {b, 12}, {a, 1}}},
                            {100, {{d, 0}, {b, 12}, {a, 12}}}}),
            offset);
    const EngineStack stack = jvm.walk(is_interrupted);
    EXPECT_EQ(stack.end, WICK_END_ROOT) << offset;
    return stack.chain();
  };
  EXPECT_EQ(chain_at(60, false), ";A.a:10;A.b:20;A.d:40;");
  EXPECT_EQ(chain_at(30, true), ";A.a:10;A.b:20;A.c:30;");
  EXPECT_EQ(chain_at(50, true), ";A.a:10;A.b:20;");
  EXPECT_EQ(chain_at(70, true), ";A.a:10;A.b:0;");  // Two calls of d, on different lines.
  EXPECT_EQ(chain_at(90, true), ";A.a:0;");
  EXPECT_EQ(chain_at(10, true), ";A.a:0;");
  EXPECT_EQ(chain_at(110, true), ";A.a:0;");
  EXPECT_EQ(chain_at(50, true, true), ";A.a:10;A.b:20;A.d:40;");
}

SourceFrame frame_of(std::string_view holder, std::string_view method) {
  MadeUpJvm jvm(17);
  jvm.interpret({jvm.method(holder, method), 0});
  return jvm.walk().frames.at(0);
}

TEST_P(MadeUpJava, ChecksAroundAPcTellItsInlinedMethod) {
  const auto chain_with = [](const std::vector<uint32_t>& checks) {
    MadeUpJvm jvm(GetParam());
    const uint64_t a = jvm.method("A", "a", {{0, 10}, {10, 11}, {20, 12}});
    const uint64_t b = jvm.method("A", "b", {{0, 20}});
    // Two calls, and after them that for a failed check.
    const uint64_t code = jvm.compile(a, {{8, {{a, 1}}}, {80, {{a, 21}}}, {112, {{b, 0}, {a, 11}}}});
    jvm.run(code, 40);
    for (const uint32_t check : checks) jvm.branch(code, check, 96);
    return jvm.walk(true).chain();
  };
  EXPECT_EQ(chain_with({}), ";A.a:0;");
  EXPECT_EQ(chain_with({16}), ";A.a:0;");
  EXPECT_EQ(chain_with({60}), ";A.a:0;");
  EXPECT_EQ(chain_with({16, 60}), ";A.a:11;A.b:20;");
}

TEST_P(MadeUpJava, AMethodHasItsNameFileAndLineWhicheverPartOfItIsReclaimed) {
  MadeUpJvm jvm(GetParam());
  const uint64_t first = jvm.heap.allocate(512) + 512;
  const uint64_t method = jvm.method("app/A", "f", {{0, 5}, {3, 6}, {500, 9}});
  jvm.heap.allocate(512);
  jvm.interpret({method, 3});
  jvm.run(jvm.compile(method, {{32, {{method, 500}}}}), 32);
  jvm.interpret({method, 2000});  // Past its end.
  for (uint64_t address = first; address < method; address += 32) {
    jvm.heap.reclaim(address, 32);
    const EngineStack stack = jvm.walk();
    ASSERT_EQ(stack.chain(), ";app.A.f:6;app.A.f:9;app.A.f:0;") << address - first;
    ASSERT_THAT(stack.frames, testing::Each(testing::Field(&SourceFrame::file, "app/Work.java")));
  }
}

TEST(JavaNames, AStubHasOneThatIsReclaimed) {
  MadeUpJvm jvm(17);
  const uint64_t before = jvm.heap.allocate(8);
  jvm.run_stub("vtable chunks");
  jvm.heap.reclaim(before, 64);
  EXPECT_EQ(jvm.walk().chain(), ";[vtable chunks]:0;");
}

TEST(JavaStubs, OneThatMakesRoomForInterpretedFramesDoesNotShowTheirEarlierMethods) {
  MadeUpJvm jvm(17);
  jvm.interpret({jvm.method("A", "earlier"), 0});
  jvm.run_stub("DeoptimizationBlob");
  const EngineStack stack = jvm.walk();
  EXPECT_EQ(stack.chain(), ";[DeoptimizationBlob]:0;");
  EXPECT_EQ(stack.end, WICK_END_GENERATED_CODE);
}

#ifndef WICK_ARM64
class InterruptedStub : public testing::Test {
 protected:
  InterruptedStub() { jvm_.run(caller_, 32); }

  MadeUpJvm jvm_{17};
  const uint64_t caller_ = jvm_.compile(jvm_.method("A", "caller"), {});
  const uint64_t earlier_ = jvm_.compile(jvm_.method("A", "earlier"), {});
};

TEST_F(InterruptedStub, WithoutAFrameReturnsToTheWordOnTop) {
  jvm_.run_stub("stub", false);
  const EngineStack stack = jvm_.walk(true);
  EXPECT_EQ(stack.chain(), ";A.caller:0;[stub]:0;");
  EXPECT_EQ(stack.end, WICK_END_ROOT);
}

TEST_F(InterruptedStub, ThatHasMadeRoomIgnoresAnEarlierCallOfItOnTop) {
  const uint64_t stub = jvm_.run_stub("stub");
  jvm_.call(caller_, 32, stub);
  jvm_.leave(jvm_.call(earlier_, 32, stub));
  jvm_.point_fp_at_record();
  const EngineStack stack = jvm_.walk(true);
  EXPECT_EQ(stack.chain(), ";A.caller:0;[stub]:0;");
  EXPECT_EQ(stack.end, WICK_END_ROOT);
}

TEST_F(InterruptedStub, ThatWasJumpedToGuessesNoCallerFromTheWordOnTop) {
  jvm_.run_stub("stub");
  jvm_.leave(jvm_.call(earlier_, 32, caller_));
  const EngineStack stack = jvm_.walk(true);
  EXPECT_EQ(stack.chain(), ";[stub]:0;");
  EXPECT_EQ(stack.end, WICK_END_GENERATED_CODE);
}

TEST(JavaFrames, OneThatHasGrownIgnoresAnEarlierReturnAddressWhereItsOwnWouldBe) {
  MadeUpJvm jvm(8);
  const uint64_t caller = jvm.method("A", "caller", {{0, 10}, {5, 11}});
  const uint64_t callers_code = jvm.compile(caller, {{32, {{caller, 0}}}, {64, {{caller, 5}}}});
  const uint64_t code = jvm.compile(jvm.method("A", "callee"), {});
  jvm.run(callers_code, 32);
  jvm.run(code, 32);
  jvm.push(0);
  jvm.push(0);
  jvm.leave(jvm.call(callers_code, 64, code), 5);
  const EngineStack stack = jvm.walk(true);
  EXPECT_EQ(stack.chain(), ";A.caller:10;A.callee:0;");
  EXPECT_EQ(stack.end, WICK_END_ROOT);
}
#endif

TEST(JavaNames, AreTheSameAfterARestart) {
  for (const auto& [holder, function] : std::map<std::string, std::string>{
           {"java/util/Map$Entry", "java.util.Map$Entry.run"},
           {"com/sun/proxy/$Proxy12", "com.sun.proxy.$Proxy.run"},
           {"app/Cart$Proxy$1", "app.Cart$Proxy$1.run"},
           {"sun/reflect/GeneratedMethodAccessor7", "sun.reflect.GeneratedMethodAccessor.run"},
           {"app/Cart$$EnhancerByCGLIB$$1a2b", "app.Cart$$EnhancerByCGLIB$$.run"},
           {"app/Cart$$Lambda$12", "app.Cart$$Lambda.run"},
           {"app/Cart$$Lambda$12+0x0000000800c03000", "app.Cart$$Lambda.run"},
           {"app/Cart$$Lambda+0x00007f1234001000", "app.Cart$$Lambda.run"},
           {"java/lang/invoke/LambdaForm$MH+0x0000000800c04400", "java.lang.invoke.LambdaForm$MH.run"}})
    EXPECT_EQ(frame_of(holder, "run").function, function);
}

TEST(JavaNames, AFileIsInItsPackagesDirectory) {
  EXPECT_EQ(frame_of("app/shop/Cart$Item", "add").file, "app/shop/Work.java");
  EXPECT_EQ(frame_of("Cart", "add").file, "Work.java");
}

TEST(JavaNames, NeedNoFile) {
  MadeUpJvm jvm(17);
  jvm.interpret({jvm.method("A", "f", {{0, 5}}, ""), 0});
  EXPECT_EQ(jvm.walk().chain(), ";A.f:5;");
}

TEST(JavaNames, StayText) { EXPECT_EQ(frame_of("A\xc2\x9b", "f").function, R"(A\u009b.f)"); }

TEST(JavaNames, AreNotMadeOfOtherMemory) {
  MadeUpJvm jvm(17);
  jvm.interpret({jvm.method("A", "f", {{0, 5}}), 0});
  jvm.interpret({jvm.method("password=1;\1", "f", {{0, 5}}), 0});
  EXPECT_EQ(jvm.walk().chain(), ";A.f:5;");
}

TEST(JavaNames, AStubsIsInBrackets) {
  MadeUpJvm jvm(17);
  jvm.run_stub("vtable chunks");
  jvm.run_stub("");
  EXPECT_EQ(jvm.walk().chain(), ";[vtable chunks]:0;[stub]:0;");
}

TEST(WorkLimit, EndsAWalkOverHugeTablesAndDropsTheHalfReadFrame) {
  constexpr int kLines = 8000;
  const auto walk = [](int frames) {
    MadeUpJvm jvm(17);
    std::vector<MadeUpJvm::Line> lines;
    for (int line = 1; line <= kLines; ++line) lines.push_back({0, line});
    const uint64_t method = jvm.method("A", "f", lines);
    const uint64_t code = jvm.compile(method, {{32, {{method, 0}, {method, 0}}}});
    for (int i = 0; i < frames; i += 2) jvm.run(code, 32);
    return jvm.walk();
  };
  constexpr int kAffordable = WICK_MOST_PEEKS / kLines / 2 * 2;
  EXPECT_EQ(walk(kAffordable - 4).end, WICK_END_ROOT);
  const EngineStack stack = walk(kAffordable + 4);
  EXPECT_EQ(stack.end, WICK_END_TOO_COSTLY);
  EXPECT_THAT(stack.frames.size(), testing::AllOf(testing::Ge(kAffordable - 4), testing::Le(kAffordable)));
  EXPECT_THAT(stack.frames, testing::Each(testing::Field(&SourceFrame::line, kLines)));
}

}  // namespace
}  // namespace wick::test
