#include "analysis/reports/call_tree.h"

#include <gmock/gmock.h>

#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

TEST(CallTree, OneThatOutgrowsItsMemoryKeepsHeavyCallsAndBoundsWhatRowsLack) {
  CallTree calls("", TreeDirection::kTopDown, 50);
  for (int i = 0; i < 500; ++i) {
    Sketch sketch;
    sketch.add("main;heavy", {10}).add(fmt::format("main;light{};leaf", i), {1});
    if (i % 50 == 0) sketch.add("main;rare", {1});
    ASSERT_TRUE(calls.add(sketch.profile()));
  }
  const Tree tree = calls.tree({}).value();
  ASSERT_LE(tree.rows.size(), 50);
  EXPECT_EQ(tree.rows.at(1).name, "heavy");
  EXPECT_EQ(tree.rows.at(1).total, 5000);
  EXPECT_GE(tree.uncertainty, 10);  // All of `rare` was forgotten.
  int64_t accounted = tree.cut;
  for (const TreeRow& row : tree.rows) accounted += row.self + row.cut;
  EXPECT_EQ(accounted, 5510);
}

}  // namespace
}  // namespace wick::test
