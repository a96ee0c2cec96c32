#include <gmock/gmock.h>

#include <bit>

#include "daemon/config/config.h"
#include "daemon/recorder/memory_guard.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

constexpr size_t kMiB = size_t{1} << 20;

TEST(MemoryPlan, AllLimitsTogetherFitTheBudgetOnAnyHost) {
  for (const uint32_t cpus : {1, 2, 16, 17, 64, 256, 1024, 8192}) {
    for (size_t budget = smallest_memory_budget(cpus); budget < kMiB * kMiB; budget += budget / 7) {
      SCOPED_TRACE(std::to_string(budget / kMiB) + " MiB, " + std::to_string(cpus) + " CPUs");
      const MemoryPlan plan = plan_memory(budget, cpus);
      const size_t in_daemon = plan.stack_copies + plan.epoch_stacks + plan.backlog + plan.symbol_cache +
                               2 * plan.window + plan.journal + plan.merge;
      ASSERT_LE(kProgramBytes + plan.maps.bytes(cpus) + in_daemon + plan.worker_cache + plan.margin, budget);
      ASSERT_TRUE(std::has_single_bit(plan.maps.ring));
      ASSERT_GE(plan.maps.ring, kMiB);
      ASSERT_GE(plan.maps.table_pool, 4 * kMiB);
      ASSERT_GE(plan.window, 2 * kMiB);
    }
  }
}

TEST(MemoryPlan, TheDefaultBudgetServes256Cpus) {
  EXPECT_LE(smallest_memory_budget(256), 256 * kMiB);
  EXPECT_EQ(plan_memory(256 * kMiB, 256).maps.table_pool, 24 * kMiB);
}

TEST(MemoryPlan, PastThatTheDefaultBudgetGrowsSoThatNothingShrinks) {
  EXPECT_EQ(auto_memory_budget(2), 256 * kMiB);
  EXPECT_EQ(auto_memory_budget(256), 256 * kMiB);
  const MemoryPlan at_256 = plan_memory(256 * kMiB, 256);
  for (uint32_t cpus = 257; cpus <= kMaxCpus; ++cpus) {
    const MemoryPlan plan = plan_memory(auto_memory_budget(cpus), cpus);
    ASSERT_GE(auto_memory_budget(cpus), smallest_memory_budget(cpus)) << cpus;
    ASSERT_GE(plan.maps.ring, at_256.maps.ring) << cpus;
    ASSERT_GE(plan.maps.table_pool, at_256.maps.table_pool) << cpus;
    ASSERT_GE(plan.window, at_256.window * 9 / 10) << cpus;
  }
  // systemd/wickd.service allows twice this.
  EXPECT_LE(auto_memory_budget(1100), 512 * kMiB);
}

TEST(MemoryGuard, PressureEvictsLowersTheLimitsAndEndsByItself) {
  constexpr size_t kBudget = 2048 * kMiB;
  constexpr MemoryGuard::Time kStart{1h};
  MemoryGuard guard(kBudget, 2);
  const size_t window = guard.plan().window;
  EXPECT_FALSE(guard.check(0, kStart));
  EXPECT_THAT(guard.state(0, 0), StartsWith("on; "));
  EXPECT_THAT(guard.state(2, 0),
              testing::AllOf(StartsWith("reduced detail"), HasSubstr("2 files without lines")));

  EXPECT_TRUE(guard.check(kBudget / 8 * 7, kStart + 1s));
  EXPECT_FALSE(guard.check(kBudget / 8 * 7, kStart + 2s));
  EXPECT_THAT(guard.state(0, 0), StartsWith("under pressure"));
  EXPECT_TRUE(guard.check(kBudget, kStart + 11s));
  EXPECT_THAT(guard.state(0, 0), StartsWith("over budget"));

  guard.check(0, kStart + 12s);
  EXPECT_EQ(guard.plan().window, window / 2);
  guard.check(0, kStart + 21s);
  EXPECT_EQ(guard.plan().window, window);
  EXPECT_THAT(guard.state(0, 0), testing::AllOf(StartsWith("on; "), HasSubstr("evicted 2 times")));
}

TEST(MemoryGuard, SaysWhatAHostWithManyCpusNeeds) {
  EXPECT_THAT(MemoryGuard(64 * kMiB, 272).state(0, 0),
              HasSubstr("272 CPUs need a budget.memory of at least 141 MiB"));
}

}  // namespace
}  // namespace wick::test
