// A made-up heap that grows by a mebibyte each tenth of a second, with a chosen story for each watched word.
#include "daemon/memory/handovers.h"

#include <gmock/gmock.h>

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Pair;

constexpr uint64_t kMebibyte = 1 << 20;
constexpr uint32_t kPid = 7;

class GrowingHeap : public testing::Test {
 protected:
  // A stack is a letter.
  static Count count_of(char stack) {
    const uint64_t hash = static_cast<unsigned char>(stack);
    return {.key = {.user_stack = hash, .pid = kPid, .kind = WICK_KIND_RSS_GROWTH},
            .value = {.amount = 10},
            .user = std::make_shared<Stack>(Stack{.end = WICK_END_ROOT, .hash = hash})};
  }

  // Once the top has passed a word, each step has one of the `writers` write it. A dot is nobody.
  void grow(char toucher, std::string_view writers, int seconds) {
    const Count faulted = count_of(toucher);
    for (int step = 1; step <= 10 * seconds; ++step) {
      top_ += kMebibyte;
      handovers_.note_fault({.pid = kPid, .tid = kPid, .address = top_}, faulted.user, now_ += 100ms);
      const auto time = static_cast<uint64_t>(now_.time_since_epoch() / 1ns);
      for (const WatchedWord& word : watched_) {
        const uint64_t turn = (top_ - word.address) / kMebibyte;
        if (word.address > top_ || turn >= writers.size() || writers[turn] == '.') continue;
        handovers_.note_write({.address = word.address, .time = time}, count_of(writers[turn]));
      }
      if (!watched_.empty() && copies_ > 0ns)
        handovers_.note_write({.slowed = static_cast<uint32_t>(copies_ / 1ns), .time = time}, {});
      steps_watched_ += watched_.empty() ? 0 : 1;
      // The ledger holds the first growth back.
      if (step % 10 == 0 && now_.time_since_epoch() >= 4s) pass_on({faulted});
      if (step % 10 == 0 && now_.time_since_epoch() < 4s) pass_on({});
    }
  }

  void pass_on(std::vector<Count> growth) {
    for (const Count& count : handovers_.pass_on(std::move(growth), now_))
      sums_[static_cast<char>(count.user->hash)] += count.value.amount;
  }

  std::map<char, uint64_t> at_exit() {
    handovers_.note_exit(kPid);
    pass_on({});
    return sums_;
  }

  bool can_watch_ = true;
  std::chrono::nanoseconds copies_{};  // In each step that is watched.
  std::vector<WatchedWord> watched_;
  int steps_watched_ = 0;
  Handovers handovers_{[this](std::span<const WatchedWord> words) {
    if (can_watch_) watched_.assign(words.begin(), words.end());
    return can_watch_;
  }};
  Handovers::Clock::time_point now_;
  uint64_t top_ = uint64_t{1} << 40;
  std::map<char, uint64_t> sums_;
};

TEST_F(GrowingHeap, GrowthGoesToWhoKeepsWhatAnotherUsedAndFreed) {
  grow('c', "ccccck", 23);
  EXPECT_THAT(at_exit(), ElementsAre(Pair('k', 200)));
}

TEST_F(GrowingHeap, MemoryThatIsUpdatedAFewTimesStaysWithItsFirstToucher) {
  grow('a', "auu", 23);
  EXPECT_THAT(at_exit(), ElementsAre(Pair('a', 200)));
}

TEST_F(GrowingHeap, SoDoesMemoryThatIsStillBeingUpdated) {
  grow('a', "a" + std::string(1000, 'u'), 23);
  EXPECT_THAT(at_exit(), ElementsAre(Pair('a', 200)));
}

TEST_F(GrowingHeap, ALaterLeakWithFaultsOfItsOwnIsNotPutOnTheEarlierOne) {
  grow('c', "ccccck", 13);
  grow('n', "n", 10);
  EXPECT_THAT(at_exit(), ElementsAre(Pair('k', 100), Pair('n', 100)));
}

TEST_F(GrowingHeap, WithoutWatchpointsNothingWaits) {
  can_watch_ = false;
  grow('c', "ccccck", 8);
  EXPECT_THAT(sums_, ElementsAre(Pair('c', 50)));
}

TEST_F(GrowingHeap, AThreadThatCopiesMuchIsLeftAloneAtOnce) {
  copies_ = 50ms;
  grow('c', "ccccck", 60);
  EXPECT_EQ(steps_watched_, 0);
  EXPECT_THAT(at_exit(), ElementsAre(Pair('c', 570)));
}

TEST_F(GrowingHeap, AThreadIsWatchedLessAndLess) {
  grow('a', "a", 3600);
  EXPECT_GT(steps_watched_, 0);
  EXPECT_LT(steps_watched_, 36'000 / 50);
  EXPECT_THAT(at_exit(), ElementsAre(Pair('a', 35'970)));
  pass_on({});
  now_ += 1s;
  pass_on({});
  EXPECT_THAT(watched_, testing::IsEmpty());
}

}  // namespace
}  // namespace wick::test
