// The loop and the weaving that BPF and the daemon share, on made-up stacks.
#include <gmock/gmock.h>

#include <memory>
#include <optional>
#include <vector>

#include "bpf/unwind/loop.h"

// The pc says what a frame is. Each has 16 bytes.
enum : __u64 {
  kNative = 0x1000,
  kInterpreter = 0x2000,
  kRoot = 0x3000,
  kNoTable = 0x4000,
  kUnmapped = 0x5000
};

static inline int wick_enter_mapping(wick_walker* w) {
  w->mapping = {.range = {w->walk.pc, w->walk.pc + 1},
                .file = {.table = {.runtime = w->walk.pc == kInterpreter}}};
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

}  // namespace
}  // namespace wick
