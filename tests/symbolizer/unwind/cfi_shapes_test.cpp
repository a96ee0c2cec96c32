// The rules for programs/with_cfi.S, however it was linked and stripped.
#include <gtest/gtest.h>

#include "tests/symbolizer/unwind/compiled_file.h"

namespace wick::test {
namespace {

class CfiShapes : public testing::TestWithParam<std::tuple<std::string, bool>> {
 protected:
  CompiledFile file{fixture(std::get<0>(GetParam())),
                    std::get<1>(GetParam()) ? Sections::kKept : Sections::kRemoved};
};

INSTANTIATE_TEST_SUITE_P(, CfiShapes,
                         testing::Combine(testing::Values("with_cfi", "with_cfi_lld"), testing::Bool()),
                         [](const auto& test) {
                           return std::get<0>(test.param) + (std::get<1>(test.param) ? "" : "_no_sections");
                         });

INSTANTIATE_TEST_SUITE_P(DebugFrame, CfiShapes, testing::Values(std::tuple("debug_frame", true)));

TEST_P(CfiShapes, RowsFollowTheFrameThroughRememberedState) {
  EXPECT_EQ(file.at("two_exits"), "sp+8");
  EXPECT_EQ(file.at("pushed"), "sp+16 bx@-16");
  EXPECT_EQ(file.at("large_frame", -1), "sp+16 bx@-16");
  EXPECT_EQ(file.at("large_frame"), "sp+320792 bx@-16");
  EXPECT_EQ(file.at("first_exit"), "sp+8");
  EXPECT_EQ(file.at("second_exit", 1), "sp+320792 bx@-16");
  EXPECT_EQ(file.at("after_two_exits"), "none");
  EXPECT_EQ(file.at("only_cie_row"), "sp+8");
}

TEST_P(CfiShapes, ExpressionsBecomeRules) {
  EXPECT_EQ(file.at("realigned"), "r10+0");
  EXPECT_EQ(file.at("realigned_body"), "*(bp-8)+0 bp@bp+0 bx@bp-16");
  EXPECT_EQ(file.at("realigned_return"), "sp+8");
  EXPECT_EQ(file.at("saved_sp"), "*(sp+40)+8");
  EXPECT_EQ(file.at("indexed_sp"), "*(sp+8+r9*8)+8");
  EXPECT_EQ(file.at("after_expression"), "sp+8");
}

TEST_P(CfiShapes, ReturnAddressMayBeMissingOrInARegister) {
  EXPECT_EQ(file.at("thread_start"), "root");
  EXPECT_EQ(file.at("like_vfork"), "sp+0 ra=di");
  EXPECT_EQ(file.at("like_longjmp"), "r8+0 ra=dx bp lost bx lost");
}

TEST_P(CfiShapes, WhatARuleCannotSayIsNotGuessed) {
  EXPECT_EQ(file.at("bp_in_register"), "sp+8 bp lost");
  EXPECT_EQ(file.at("bx_far_away"), "sp+8 bx lost");
  EXPECT_EQ(file.at("moved_return_address"), "unsupported");
  EXPECT_EQ(file.at("strange_expression"), "unsupported");
}

TEST_P(CfiShapes, OnlyTheKernelsSignalFrameIsReadAsAUcontext) {
  EXPECT_EQ(file.at("marked_trampoline"), "signal");
  EXPECT_EQ(file.at("stack_switch"), "bp+16");
}

}  // namespace
}  // namespace wick::test
