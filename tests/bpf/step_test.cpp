#include "bpf/unwind/step.h"

#include <gtest/gtest.h>
#include <ucontext.h>

#include <array>
#include <optional>

namespace wick {
namespace {

constexpr __u64 kBase = 0x7ffc0000;

class Step : public testing::Test {
 protected:
  Step() { walk.registers[WICK_SP] = kBase; }

  __u64& at(__u64 offset) { return stack.at(offset / 8); }
  wick_end step(const wick_rule& rule) { return wick_step(&walk, &memory, &rule); }

  std::optional<__u64> value_of(wick_register reg) {
    __u64 value = 0;
    return wick_read_register(&walk, &memory, reg, &value) != 0 ? std::optional(value) : std::nullopt;
  }

  static wick_rule cfa(wick_register reg, int offset, __u16 flags = 0) {
    return {
        .cfa_offset = offset, .flags = flags, .kind = WICK_RULE_CFA, .cfa_register = static_cast<__u8>(reg)};
  }

  std::array<__u64, 1024> stack{};
  wick_stack_memory memory{kBase, 0b11, reinterpret_cast<const __u8*>(stack.data())};
  wick_walk walk{.known = 0xffff};
};

TEST_F(Step, LandsInsideTheCallInstruction) {
  at(24) = 0x401005;
  ASSERT_EQ(step(cfa(WICK_SP, 32)), WICK_END_NOT_YET);
  EXPECT_EQ(walk.pc, 0x401004U);
  EXPECT_EQ(value_of(WICK_SP), kBase + 32);
}

TEST_F(Step, RestoresBxForACallerWhoseFrameHangsOnIt) {
  at(0) = kBase + 256;
  at(8) = 0x401005;
  at(256 + 24) = 0x402005;
  wick_rule saves_bx = cfa(WICK_SP, 16);
  saves_bx.bx_offset = -16;
  ASSERT_EQ(step(saves_bx), WICK_END_NOT_YET);
  ASSERT_EQ(step(cfa(WICK_BX, 32)), WICK_END_NOT_YET);
  EXPECT_EQ(walk.pc, 0x402004U);
}

TEST_F(Step, DoesNotUseARegisterThatACalleeMayHaveChanged) {
  walk.registers[WICK_R10] = walk.registers[WICK_BP] = kBase + 64;
  at(0) = at(56) = 0x401005;
  ASSERT_EQ(step(cfa(WICK_SP, 8, WICK_BP_LOST)), WICK_END_NOT_YET);
  EXPECT_EQ(step(cfa(WICK_R10, 0)), WICK_END_UNSUPPORTED_RULE);
  EXPECT_EQ(step(cfa(WICK_BP, 0)), WICK_END_UNSUPPORTED_RULE);
}

TEST_F(Step, ReadsTheCfaOfARealignedStackFromMemory) {
  walk.registers[WICK_BP] = kBase + 128;
  at(120) = kBase + 512;
  at(128) = 0xb0b0;
  at(504) = 0x401005;
  ASSERT_EQ(step(cfa(WICK_BP, -8, WICK_CFA_DEREF | WICK_BP_FROM_BP)), WICK_END_NOT_YET);
  EXPECT_EQ(value_of(WICK_SP), kBase + 512);
  EXPECT_EQ(value_of(WICK_BP), 0xb0b0U);
}

TEST_F(Step, IndexesTheCfaAsOpensslDoes) {
  walk.registers[WICK_R9] = 4;
  at(8 + 32) = kBase + 512;
  at(512) = 0x401005;
  wick_rule rule = cfa(WICK_SP, 8, WICK_CFA_DEREF | WICK_CFA_INDEXED);
  rule.index_register = WICK_R9;
  rule.cfa_addend = 8;
  ASSERT_EQ(step(rule), WICK_END_NOT_YET);
  EXPECT_EQ(walk.pc, 0x401004U);
}

TEST_F(Step, TakesVforksReturnAddressFromARegister) {
  walk.registers[WICK_DI] = 0x401005;
  wick_rule rule = cfa(WICK_SP, 0, WICK_RA_IN_REGISTER);
  rule.ra_register = WICK_DI;
  ASSERT_EQ(step(rule), WICK_END_NOT_YET);
  EXPECT_EQ(walk.pc, 0x401004U);
}

TEST_F(Step, EndsInCloneOnlyForTheNewThread) {
  at(0) = 0x401005;
  EXPECT_EQ(step(cfa(WICK_SP, 8, WICK_ROOT_IF_AX_ZERO)), WICK_END_ROOT);
  walk.registers[WICK_AX] = 1234;
  EXPECT_EQ(step(cfa(WICK_SP, 8, WICK_ROOT_IF_AX_ZERO)), WICK_END_NOT_YET);
}

TEST_F(Step, RestoresEveryRegisterFromASignalFrameAndKeepsThePcExact) {
  greg_t* saved = reinterpret_cast<ucontext_t*>(stack.data())->uc_mcontext.gregs;
  const std::array<int, WICK_REGISTERS> slots = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                 REG_R12, REG_R13, REG_R14, REG_R15};
  for (int reg = 0; reg < WICK_REGISTERS; ++reg) saved[slots.at(reg)] = 100 + reg;
  saved[REG_RIP] = 0x401000;
  ASSERT_EQ(step({.kind = WICK_RULE_SIGNAL}), WICK_END_NOT_YET);
  EXPECT_EQ(walk.pc, 0x401000U);
  for (int reg = 0; reg < WICK_REGISTERS; ++reg)
    EXPECT_EQ(value_of(static_cast<wick_register>(reg)), 100 + reg);
}

TEST_F(Step, CallsAFramePointerOfZeroTheRootOnlyAtTheEndOfAChain) {
  EXPECT_EQ(step({.kind = WICK_RULE_NONE}), WICK_END_NO_FRAME_POINTER);
  walk.by_frame_pointer = 0;
  walk.registers[WICK_BP] = kBase + 64;
  at(72) = 0x401005;
  ASSERT_EQ(step({.kind = WICK_RULE_NONE}), WICK_END_NOT_YET);
  EXPECT_EQ(step({.kind = WICK_RULE_NONE}), WICK_END_ROOT);
}

TEST_F(Step, ReadsNothingOutsideThePagesThatWereCopied) {
  stack.fill(0x401005);
  memory.present = 0b01;
  for (const int offset : {-8, 4, 4096 + 4, 4096 + 8, 1 << 20}) {
    EXPECT_EQ(step(cfa(WICK_SP, offset)), WICK_END_UNREADABLE_STACK) << offset;
  }
  EXPECT_EQ(step(cfa(WICK_SP, 4096)), WICK_END_NOT_YET);
}

}  // namespace
}  // namespace wick
