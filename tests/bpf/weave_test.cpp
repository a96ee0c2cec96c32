// The loop and the weaving that BPF and the daemon share, on made-up stacks.
#include <gmock/gmock.h>

#include <memory>
#include <optional>
#include <vector>

#include "bpf/runtimes/interpreter/interface.h"
#include "bpf/unwind/loop.h"

// The pc says what a frame is. Each has 16 bytes.
enum : __u64 {
  kNative = 0x1000,
  kInterpreter = 0x2000,
  kRoot = 0x3000,
  kNoTable = 0x4000,
  kUnmapped = 0x5000,
  kGenerated = 0x6000
};

static inline int wick_enter_mapping(wick_walker* w) {
  w->mapping = {
      .range = {w->walk.pc, w->walk.pc + 1},
      .file = {.is_generated = w->walk.pc == kGenerated, .table = {.runtime = w->walk.pc == kInterpreter}}};
  return w->walk.pc != kUnmapped;
}

static inline int wick_step_engine(wick_walker* /*w*/) { return WICK_END_GENERATED_CODE; }

static inline wick_end wick_choose_rule(wick_walker* w, __u64 frame) {
  w->rule.rule = {.cfa_offset = 16, .kind = WICK_RULE_CFA, .cfa_register = WICK_SP};
  if (frame == kRoot) w->rule.rule.kind = WICK_RULE_ROOT;
  return frame == kNoTable ? WICK_END_NO_TABLE : WICK_END_NOT_YET;
}

namespace wick {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr __u64 kBase = 0x7ffc0000;
constexpr __u64 kA = __u64{WICK_FIRST_RUNTIME} << WICK_FRAME_KIND_SHIFT | 1;
constexpr __u64 kB = kA + 1;

class Weave : public testing::Test {
 protected:
  // Of frames that the native frame at `depth` runs. Without one, the anchor is never found.
  void add_group(std::optional<size_t> depth, const std::vector<__u64>& frames) {
    wick_open_group(&w->taken.stack);
    for (const __u64 frame : frames) wick_append_word(&w->taken.stack, frame);
    if (depth) wick_close_group(&w->taken.stack, kBase + 16 * *depth);
  }

  std::vector<__u64> walk(const std::vector<__u64>& native) {
    std::vector<__u64> memory(2 * native.size());
    for (size_t i = 1; i < native.size(); ++i) memory[2 * i - 1] = native[i] + 1;
    w->stretch = {kBase, ~0ULL, reinterpret_cast<const __u8*>(memory.data())};
    w->walk = {.pc = native[0], .first_sp = kBase, .known = WICK_BIT(WICK_SP)};
    w->walk.registers[WICK_SP] = kBase;
    wick_take_frames(w.get());
    wick_weave_rest(w.get());
    return {w->stack.frames, w->stack.frames + w->stack.depth};
  }

  // For an interpreter without anchors, with one frame in each group.
  void add_calls(const std::vector<__u64>& frames, __u16 flags = 0) {
    w->taken.stack.evaluator = {
        .start = {kInterpreter}, .size = {1}, .flags = static_cast<__u16>(WICK_GROUP_FOR_EACH_CALL | flags)};
    for (const __u64 frame : frames) add_group(0, {frame});
    wick_end_script_stack(&w->taken.stack);
  }

  std::unique_ptr<wick_walker> w = std::make_unique<wick_walker>();
};

TEST_F(Weave, EachGroupGoesBeforeTheFrameThatHoldsItsAnchor) {
  add_group(1, {kA, kB});
  add_group(4, {kB});
  EXPECT_THAT(walk({kNative, kInterpreter, kInterpreter, kNative, kInterpreter, kRoot}),
              ElementsAre(kNative, kA, kB, kInterpreter, kInterpreter, kNative, kB, kInterpreter, kRoot));
  EXPECT_EQ(w->stack.end, WICK_END_ROOT);
}

TEST_F(Weave, GroupsWhoseFramesWereMissedGoAfterOneGap) {
  add_group(0, {kA});
  add_group(0, {kB});
  EXPECT_THAT(walk({kNative, kNative, kRoot}), ElementsAre(kNative, WICK_FRAME_GAP, kA, kB, kNative, kRoot));
}

TEST_F(Weave, AWalkThatBreaksOffKeepsTheRestAfterAGap) {
  add_group(5, {kA});
  add_group(7, {kB});
  EXPECT_THAT(walk({kNative, kUnmapped}), ElementsAre(kNative, WICK_FRAME_GAP, kA, kB));
  EXPECT_EQ(w->stack.end, WICK_END_NO_MAPPING);
}

TEST_F(Weave, AWalkStopsAfterTheFrameThatHasNoTable) {
  EXPECT_THAT(walk({kNative, kNoTable, kRoot}), ElementsAre(kNative, kNoTable));
  EXPECT_EQ(w->stack.end, WICK_END_NO_TABLE);
  EXPECT_EQ(w->walk.pc, kNoTable);
}

TEST_F(Weave, AGroupThatWasCutGoesWithTheFirstFrameOfTheInterpreterAndEndsTheWalk) {
  add_group(std::nullopt, std::vector(2000, kA));
  const std::vector<__u64> frames = walk({kNative, kInterpreter, kRoot});
  EXPECT_EQ(w->stack.end, WICK_END_TOO_DEEP);
  ASSERT_EQ(frames.size(), WICK_MAX_RUNTIME_WORDS + 1U);
  EXPECT_EQ(frames[1], kA);
  EXPECT_EQ(frames.back(), kInterpreter);
}

TEST_F(Weave, AFullStackGivesUpNativeFramesForInterpretedOnes) {
  std::vector<__u64> native(2000, kNative);
  native[800] = kInterpreter;
  add_group(800, {kA});
  add_group(1500, {kB});
  const std::vector<__u64> frames = walk(native);
  EXPECT_EQ(w->stack.end, WICK_END_TOO_DEEP);
  const auto rewound = frames.begin() + WICK_RUNTIME_ONLY_FROM;
  EXPECT_THAT(std::vector(frames.begin(), rewound), Each(kNative));
  EXPECT_THAT(std::vector(rewound, frames.end()), ElementsAre(WICK_FRAME_GAP, kA, kB));
}

TEST_F(Weave, WithoutAnchorsEachCallOfTheEvaluatorHasAGroup) {
  add_calls({kA, kB});
  EXPECT_THAT(walk({kNative, kInterpreter, kNative, kInterpreter, kRoot}),
              ElementsAre(kNative, kA, kInterpreter, kNative, kB, kInterpreter, kRoot));
  EXPECT_EQ(w->stack.end, WICK_END_ROOT);
}

TEST_F(Weave, ACallThatHasNoFrameYetTakesNoOthersGroup) {
  add_calls({kB});
  EXPECT_THAT(walk({kInterpreter, kNative, kInterpreter, kRoot}),
              ElementsAre(kInterpreter, kNative, kB, kInterpreter, kRoot));
}

TEST_F(Weave, CallsThatLackTheirFramesLeaveAGap) {
  add_calls({kA});
  EXPECT_THAT(walk({kInterpreter, kInterpreter, kInterpreter, kRoot}),
              ElementsAre(kA, kInterpreter, kInterpreter, kInterpreter, kRoot, WICK_FRAME_GAP));
}

TEST_F(Weave, AFrameThatHasNoCallYetGoesWithItsCaller) {
  add_calls({kA, kA, kB});
  EXPECT_THAT(walk({kNative, kInterpreter, kNative, kInterpreter, kRoot}),
              ElementsAre(kNative, kA, kA, kInterpreter, kNative, kB, kInterpreter, kRoot));
}

TEST_F(Weave, CallsOfABrokenWalkAreMatchedFromTheLeaf) {
  add_calls({kA, kB, kB});
  EXPECT_THAT(walk({kInterpreter, kNative, kUnmapped}),
              ElementsAre(kA, kInterpreter, kNative, WICK_FRAME_GAP, kB, kB));
}

TEST_F(Weave, AnEvaluatorThatCallsItselfCountsOnce) {
  add_calls({kA, kB}, WICK_CALLS_ITSELF);
  EXPECT_THAT(
      walk({kInterpreter, kNative, kNative, kInterpreter, kNative, kInterpreter, kRoot}),
      ElementsAre(kA, kInterpreter, kNative, kNative, kInterpreter, kNative, kB, kInterpreter, kRoot));
}

TEST_F(Weave, WithoutAnchorsAFullStackKeepsAllInterpretedFrames) {
  add_calls(std::vector(400, kA));
  const std::vector<__u64> frames = walk(std::vector<__u64>(2000, kInterpreter));
  EXPECT_EQ(w->stack.end, WICK_END_TOO_DEEP);
  EXPECT_EQ(std::ranges::count(frames, kA), 400);
  EXPECT_EQ(frames[0], kA);
  EXPECT_LE(frames.size(), size_t{WICK_MAX_FRAMES});
}

#ifndef WICK_ARM64
TEST_F(Weave, AScriptsGeneratedCodeIsLeftByTheFirstReturnAddressInTheInterpreter) {
  w->taken.stack.evaluator = {.buffer_unit = 1, .return_slots = 2};
  w->taken.stack.code_start = kInterpreter;
  w->taken.stack.code_end = kRoot;
  add_group(2, {kA});
  // The second word stands for a register that the code has pushed.
  EXPECT_THAT(walk({kGenerated, kNative, kInterpreter, kRoot}), ElementsAre(kA, kInterpreter, kRoot));
}

TEST_F(Weave, OtherGeneratedCodeKeepsItsFrame) {
  w->taken.stack.evaluator = {.buffer_unit = 4096, .return_slots = 2};
  w->taken.stack.code_start = kInterpreter;
  w->taken.stack.code_end = kRoot;
  EXPECT_THAT(walk({kGenerated, kNative, kInterpreter, kRoot}),
              ElementsAre(kGenerated, kNative, kInterpreter, kRoot));
}
#endif

}  // namespace
}  // namespace wick
