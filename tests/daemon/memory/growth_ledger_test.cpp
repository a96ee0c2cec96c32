// A made-up process whose pages are known, so that each stack's growth has a right answer.
#include "daemon/memory/growth_ledger.h"

#include <gmock/gmock.h>

#include <set>

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr uint64_t kMebibyte = 1 << 20;
constexpr uint32_t kPid = 7;
enum Site : uint8_t { kUnseen, kKeep, kChurn };

// Memory comes in mebibytes, each with one picked fault.
class Ledger : public testing::Test {
 protected:
  void touch(Site site, uint64_t first, uint64_t mebibytes) {
    for (uint64_t at = first; at < first + mebibytes; ++at) {
      const auto stack = std::make_shared<Stack>(Stack{.end = WICK_END_ROOT, .hash = site});
      if (site != kUnseen) {
        ledger_.note_fault(
            {.pid = kPid, .address = at * kMebibyte, .bytes = 4096, .anonymous = size(), .weight = kMebibyte},
            Count{.key = {.pid = kPid}, .user = stack}, now_);
      }
      resident_.insert(at);
    }
  }

  void give_back(uint64_t first, uint64_t mebibytes) {
    resident_.erase(resident_.lower_bound(first), resident_.lower_bound(first + mebibytes));
  }

  [[nodiscard]] Count described(wick_kind kind, uint64_t status = 0) const {
    Count count{.key = {.pid = kPid, .kind = static_cast<uint16_t>(kind)}};
    const wick_process_facts facts{.anonymous = size(), .status = status};
    std::memcpy(count.value.counters, &facts, sizeof(facts));
    return count;
  }

  void pass(int seconds = 1) {
    for (int i = 0; i < seconds; ++i) {
      ledger_.note_sizes(std::array{described(WICK_KIND_RSS)}, now_ += 1s);
      for (ProcessCheck& check : ledger_.due(now_)) {
        check.was_read = true;
        for (PageCheck& page : check.pages) page.is_resident = resident_.contains(page.address / kMebibyte);
        ledger_.settle(check, now_, growth_);
      }
    }
  }

  // In mebibytes.
  [[nodiscard]] std::map<uint64_t, double> growth() const {
    std::map<uint64_t, double> sums;
    for (const Count& count : growth_)
      sums[count.untraced.empty() ? count.user->hash : uint64_t{kUnseen}] +=
          static_cast<double>(count.value.amount) / kMebibyte;
    return sums;
  }

  [[nodiscard]] uint64_t size() const { return resident_.size() * kMebibyte; }

  GrowthLedger ledger_;
  GrowthLedger::Clock::time_point now_;
  std::set<uint64_t> resident_;
  std::vector<Count> growth_;
};

TEST_F(Ledger, WhatIsGivenBackGetsNothingAndWhatStaysGetsAll) {
  for (uint64_t second = 0; second < 20; ++second) {
    touch(kChurn, 1000 + 10 * second, 10);
    touch(kKeep, 2 * second, 2);
    give_back(1000 + 10 * second, 10);
    pass();
  }
  pass(5);
  EXPECT_THAT(growth(), ElementsAre(Pair(kKeep, 40)));
}

TEST_F(Ledger, MemoryThatIsHeldForTwoSecondsIsNoGrowth) {
  pass();
  for (int round = 0; round < 5; ++round) {
    touch(kChurn, 1000, 50);
    pass(2);
    give_back(1000, 50);
    pass(5);
  }
  EXPECT_THAT(growth(), IsEmpty());
}

TEST_F(Ledger, ABufferThatIsFilledAgainAndAgainCountsOnce) {
  pass();
  for (int round = 0; round < 5; ++round) {
    touch(kChurn, 1000, 50);
    pass(8);
    give_back(1000, 50);
    pass(8);
  }
  EXPECT_THAT(growth(), ElementsAre(Pair(kChurn, 50)));
}

TEST_F(Ledger, AnAddressThatFaultsAgainHasANewOwner) {
  pass();
  touch(kChurn, 0, 10);
  give_back(0, 10);
  touch(kKeep, 0, 10);
  pass(5);
  EXPECT_THAT(growth(), ElementsAre(Pair(kKeep, 10)));
}

TEST_F(Ledger, GrowthWithoutFaultsSaysSo) {
  pass();
  touch(kUnseen, 0, 30);
  pass(8);
  EXPECT_THAT(growth(), ElementsAre(Pair(kUnseen, 30)));
}

TEST_F(Ledger, ALeakGoesOnWhereItsFaultsGetNoStacks) {
  pass();
  touch(kKeep, 0, 10);
  pass(5);
  for (uint64_t page = 80; page < 400; ++page)
    ledger_.note_fault({.pid = kPid, .address = page << 17, .bytes = 4096, .anonymous = size()}, {}, now_);
  touch(kUnseen, 10, 40);
  pass(8);
  EXPECT_THAT(growth(), ElementsAre(Pair(kKeep, 50)));
}

TEST_F(Ledger, ManyQuietProcessesLeaveRoomForALeak) {
  const auto stack = std::make_shared<Stack>(Stack{.end = WICK_END_ROOT});
  for (uint64_t second = 0; second < 20; ++second) {
    for (uint32_t pid = 100; pid < 1100; ++pid) {
      ledger_.note_fault({.pid = pid, .address = second << 20, .bytes = 4096, .weight = 1},
                         Count{.user = stack}, now_);
    }
    touch(kKeep, 10 * second, 10);
    pass();
  }
  EXPECT_THAT(growth(), ElementsAre(Pair(kKeep, testing::Gt(180))));
}

TEST_F(Ledger, AProcessWhoseCheckDoesNotReturnIsAskedForOnceMoreAlone) {
  touch(kKeep, 0, 10);
  std::vector<bool> asked;
  for (int second = 0; second < 20; ++second) {
    for (const ProcessCheck& check : ledger_.due(now_ += 1s)) asked.push_back(check.is_apart);
  }
  EXPECT_THAT(asked, ElementsAre(false, true));
}

TEST_F(Ledger, ASuddenEndCountsOnlyIfItWasForLackOfMemory) {
  touch(kKeep, 0, 30);
  ledger_.note_exit(described(WICK_KIND_EXIT), growth_);
  EXPECT_THAT(growth(), IsEmpty());
  resident_.clear();
  touch(kKeep, 0, 30);
  ledger_.note_exit(described(WICK_KIND_EXIT, WICK_OOM_KILLED | 9), growth_);
  EXPECT_THAT(growth(), ElementsAre(Pair(kKeep, 30)));
}

TEST_F(Ledger, ALeakGoesOnPastTheLimitOfPages) {
  for (uint64_t second = 0; second < 100; ++second) {
    touch(kKeep, 50 * second, 50);
    pass();
  }
  pass(10);
  EXPECT_THAT(growth(), ElementsAre(Pair(kKeep, testing::DoubleNear(5000, 1))));
}

}  // namespace
}  // namespace wick::test
