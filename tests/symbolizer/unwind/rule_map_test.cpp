#include "symbolizer/unwind/rule_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "symbolizer/unwind/unwind_limits.h"
#include "tests/symbolizer/unwind/compiled_file.h"

namespace wick::test {
namespace {

wick_rule depth(uint32_t bytes) {
  return {.cfa_offset = static_cast<int32_t>(bytes), .kind = WICK_RULE_CFA, .cfa_register = WICK_SP};
}

TEST(RuleMap, TheTableAnswersLikeAPlainArray) {
  std::mt19937 random(1);
  const auto below = [&](uint32_t bound) { return static_cast<uint32_t>(random() % bound); };
  for (uint32_t round = 0; round < 60; ++round) {
    // From a row for every byte to rows that span buckets.
    const uint32_t longest = 1U << round % 12;
    std::vector<int32_t> expected(20000);
    RuleMap map;
    std::vector<RuleRange> later;
    for (uint32_t at = below(3000); at < 12000; at += below(2) * below(longest)) {
      const RuleRange range{{at, at + 1 + below(longest)}, depth(1 + below(3))};
      at = range.code.end;
      if (below(4) == 0) {
        later.push_back({{range.code.begin, range.code.end + below(2 * longest)}, range.rule});
        continue;
      }
      map.append(range.code, range.rule);
      std::fill(&expected[range.code.begin], &expected[at], range.rule.cfa_offset);
    }
    for (const auto& [code, rule] : later)
      std::replace(&expected[code.begin], &expected[code.end], 0, rule.cfa_offset);
    map.fill(later);

    const UnwindTable table = map.to_table();
    for (uint32_t at = 0; at < expected.size(); ++at) {
      ASSERT_EQ(find_rule(table, at).cfa_offset, expected[at]) << "round " << round << " offset " << at;
    }
  }
}

TEST(RuleMap, EqualNeighboursShareARow) {
  RuleMap pieces;
  for (uint32_t at = 100; at < 200; ++at) pieces.append({at, at + 1}, depth(8));
  RuleMap whole;
  whole.append({100, 200}, depth(8));
  EXPECT_EQ(pieces.to_table().words, whole.to_table().words);
}

TEST(RuleMap, RulesPastTheLimitAreUnsupported) {
  RuleMap map;
  for (uint32_t at = 0; at < unwind_limits::kRules; ++at) map.append({at, at + 1}, depth(at));
  const UnwindTable table = map.to_table();
  EXPECT_EQ(describe(find_rule(table, 0)), "sp+0");
  EXPECT_EQ(describe(find_rule(table, 60000)), "sp+60000");
  EXPECT_EQ(describe(find_rule(table, unwind_limits::kRules - 1)), "unsupported");
}

}  // namespace
}  // namespace wick::test
