#include "daemon/stacks/table_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace wick {
namespace {

TEST(TablePool, NeverOverwritesALivingTableOrTheEmptyRule) {
  std::vector<uint32_t> words(4096);
  TablePool pool(words);
  std::map<uint32_t, std::vector<uint32_t>> living;
  std::mt19937 random(7);
  int refused = 0;
  for (uint32_t serial = 1; serial < 2000; ++serial) {
    const std::vector<uint32_t> table(random() % 600, serial);
    if (const std::optional<uint32_t> start = pool.insert(table)) {
      ASSERT_EQ(*start % WICK_POOL_LINE_WORDS, 0U);
      ASSERT_TRUE(living.emplace(*start, table).second);
    } else {
      ++refused;
      pool.erase(
          living.extract(std::next(living.begin(), static_cast<long>(random() % living.size()))).key());
    }
    for (const auto& [start, kept] : living) ASSERT_TRUE(std::equal(kept.begin(), kept.end(), &words[start]));
  }
  EXPECT_GT(refused, 100);
  EXPECT_EQ(std::count(words.begin(), words.begin() + WICK_POOL_LINE_WORDS, 0), WICK_POOL_LINE_WORDS);

  for (const auto& [start, kept] : living) pool.erase(start);
  EXPECT_TRUE(pool.insert(std::vector<uint32_t>(4000)));
}

}  // namespace
}  // namespace wick
