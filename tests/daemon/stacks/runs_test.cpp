// An engine's steps, noted as runs, and spliced into the walk of a stack's copy.
#include "bpf/runtimes/engine/runs.h"

#include <gmock/gmock.h>

#include "daemon/stacks/stack_copy.h"
#include "runtimes/runtime.h"

namespace wick::test {
namespace {

using testing::ElementsAre;

// Each file has one rule, and is mapped at its id << 20. The first two keep frame pointers.
enum File : uint32_t { kGenerated = 2, kNative, kRoot };
constexpr uint64_t kStack = 0x70000;

uint64_t pc_in(File file) { return (uint64_t{file} << 20) + 0x100; }
uint64_t frame_in(File file) { return WICK_FRAME_IN_FILE | uint64_t{file} << 32 | 0x100; }

class Runs : public testing::Test {
 protected:
  Runs() { wick_begin_runs(&w_->taken.stack, kind_); }

  // Frame N has its stack pointer here, and its frame record 48 bytes above.
  static uint64_t sp_of(size_t number) { return kStack + 64 * number; }
  [[nodiscard]] uint64_t method(uint64_t number) const { return wick_code_frame(kind_, number << 32); }

  // The engine steps from that frame to the next.
  int step(size_t number, const std::vector<uint64_t>& frames, int end = WICK_END_NOT_YET) {
    w_->step.first_pc = pc_in(kGenerated);
    w_->step.first_sp = sp_of(number);
    w_->step.fp = sp_of(number) + 48;
    w_->step.first_frame = w_->stack.depth;
    for (const uint64_t frame : frames) wick_append_frame(w_.get(), frame);
    w_->walk.pc = pc_in(files_.at(number + 1));
    w_->walk.registers[WICK_SP] = sp_of(number + 1);
    w_->walk.registers[WICK_BP] = sp_of(number + 1) + 48;
    return wick_note_step(w_.get(), end);
  }

  wick_end resume() {
    wick_mappings_record record{.first_page = kStack, .walk = {.pc = pc_in(files_[0])}};
    record.walk.registers[WICK_SP] = sp_of(0);
    record.walk.registers[WICK_BP] = sp_of(0) + 48;
    record.walk.known = WICK_BIT(WICK_SP) | WICK_BIT(WICK_BP);
#ifdef WICK_ARM64
    record.walk.address_mask = UINT64_MAX;
#endif
    for (const File file : {kGenerated, kNative, kRoot})
      record.mappings[record.count++] = {uint64_t{file} << 20, uint64_t{file + 1} << 20, 0, file};
    wick_page_record page{};
    for (size_t next = 1; next < files_.size(); ++next) {
      const std::array<uint64_t, 2> words = {sp_of(next) + 48, pc_in(files_[next]) + 1};
      std::memcpy(&page.bytes[sp_of(next) - 16 - kStack], words.data(), sizeof(words));
    }
    copy_.set_mappings(record);
    copy_.add_page(page);
    copy_.set_runtime_stack(w_->taken.stack);
    std::array<__u32, 2 * WICK_RULE_WORDS> rules{};
    const wick_rule root{.kind = WICK_RULE_ROOT};
    std::memcpy(&rules[WICK_RULE_WORDS], &root, sizeof(root));
    const auto table_of = [](uint32_t id) {
      return wick_file{.id = id,
                       .state = WICK_TABLE_READY,
                       .is_generated = id == kGenerated,
                       .table = {.start = id == kRoot ? WICK_RULE_WORDS : 0U}};
    };
    const wick_end end = copy_.resume(frames_, {rules.data(), rules.size()}, table_of, false);
    std::erase(frames_, WICK_FRAME_GAP);
    return end;
  }

  const uint32_t kind_ = WICK_FIRST_RUNTIME + (runtime_of_module("[java]") - runtimes().data());
  const std::vector<File> files_ = {kNative, kGenerated, kGenerated, kNative, kGenerated, kRoot};
  const std::unique_ptr<wick_walker> w_ = std::make_unique<wick_walker>();
  StackCopy copy_;
  std::vector<uint64_t> frames_;
};

TEST_F(Runs, TakeThePlacesOfGeneratedFrames) {
  step(1, {method(1), method(2)});
  step(2, {method(3)});
  step(4, {method(4)});
  EXPECT_EQ(w_->taken.stack.count, 4 + 2 * (1 + WICK_RUN_EXIT_WORDS));
  EXPECT_EQ(resume(), WICK_END_ROOT);
  EXPECT_THAT(frames_, ElementsAre(frame_in(kNative), method(1), method(2), method(3), frame_in(kNative),
                                   method(4), frame_in(kRoot)));
  EXPECT_EQ(copy_.missed_runtime(), 0);
}

TEST_F(Runs, AStackThatLacksOneIsNotWholeThoughItReachesTheRoot) {
  step(1, {method(1)});
  step(2, {method(2)});
  EXPECT_EQ(resume(), WICK_END_NO_TABLE);
  EXPECT_THAT(frames_, ElementsAre(frame_in(kNative), method(1), method(2), frame_in(kNative),
                                   frame_in(kGenerated), frame_in(kRoot)));
  EXPECT_EQ(copy_.missed_runtime(), kind_);
}

TEST_F(Runs, OneThatHasEndedTheWalkEndsTheStack) {
  step(1, {method(1)}, WICK_END_GENERATED_CODE);
  EXPECT_EQ(resume(), WICK_END_GENERATED_CODE);
  EXPECT_THAT(frames_, ElementsAre(frame_in(kNative), method(1)));
}

TEST_F(Runs, OneWithoutRoomForItsNextStepEndsAsTooDeep) {
  ASSERT_EQ(step(1, std::vector(WICK_MAX_RUNTIME_WORDS - 20, method(1))), WICK_END_NOT_YET);
  EXPECT_EQ(step(2, std::vector(20, method(2))), WICK_END_TOO_DEEP);
  EXPECT_EQ(resume(), WICK_END_TOO_DEEP);
  EXPECT_EQ(frames_.back(), method(1));
}

TEST_F(Runs, ADeclinedStepIsNotNoted) {
  w_->engine.declined = pc_in(kGenerated);
  step(1, {});
  EXPECT_EQ(w_->taken.stack.count, 0);
}

}  // namespace
}  // namespace wick::test
