// Stalls that have not ended: in the answers to queries, and after a crash.
#include <random>

#include "profile/pprof/pprof.h"
#include "profile/store/journal.h"
#include "tests/daemon/made_up/profile_text.h"
#include "tests/daemon/window/made_up_counts.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::string stored(Window& window) {
  std::string bytes;
  window.store([&](const Profile&, std::string_view encoded) { return !(bytes = encoded).empty(); });
  return bytes;
}

class StillOpen : public CountedWindow {
 protected:
  void drain(int64_t ms, std::vector<Count> counts, std::optional<std::vector<Count>> open = {}) {
    window_->add(drain_at(ms, std::move(counts), std::move(open)));
    ASSERT_TRUE(journal_.update(window_->profile(), window_->revision()));
  }
  void snapshot(int64_t ms, std::vector<Count> open) { drain(ms, {}, std::move(open)); }

  [[nodiscard]] Profile answer() const { return decode_pprof(window_->encode_with_open_waits()).value(); }
  [[nodiscard]] std::string journal() const { return read_file(journal_.path(), SIZE_MAX).value(); }
  [[nodiscard]] Profile recovered() const { return decode_journal(journal()).value(); }

  TempDir folder_;
  Journal journal_{folder_ / "."};
};

TEST_F(StillOpen, AQueryHasTheLatestSnapshotAndTheWindowHasNone) {
  snapshot(1'001'000, {open_stall(8, 1'000'100, 1'001'000), open_stall(9, 1'000'200, 1'001'000)});
  drain(1'002'000, {cpu_samples(10, 1'001'900, 1'001'910, {"f2"})},
        {{open_stall(8, 1'000'100, 1'002'000), crowd(3, 1'001'000, 1'002'000),
          stall(WICK_KIND_OVERRUN, 10, 1'001'900, 1'002'000, WICK_ONGOING)}});
  const std::string sample = "f2 samples=1 cpu=10 ms=1001900-1001910 tid=10";
  EXPECT_THAT(
      lines_of(answer()),
      UnorderedElementsAre(sample, "f1 blocked=1900 ms=1000100-1002000 ongoing=yes stall=blocked tid=8",
                           "f1 blocked=3000 ms=1001000-1002000",
                           "f2 overrun=100 ms=1001900-1002000 ongoing=yes stall=running tid=10"));
  EXPECT_THAT(lines_of(window_->profile()), ElementsAre(sample));
  EXPECT_THAT(window_->profile().strings, testing::Not(Contains("f1")));
}

TEST_F(StillOpen, AStallThatEndsInTheDrainOfItsSnapshotOrLaterIsThereOnce) {
  drain(
      1'001'000,
      {stall(WICK_KIND_BLOCKED, 8, 1'000'100, 1'001'000), stall(WICK_KIND_BLOCKED, 9, 1'000'000, 1'000'100)},
      {{open_stall(8, 1'000'100, 1'000'999), open_stall(9, 1'000'200, 1'000'999)}});
  EXPECT_EQ(total(answer(), "blocked"), (900 + 100 + 799) * kMillisecond);
  drain(1'002'000, {stall(WICK_KIND_BLOCKED, 9, 1'000'200, 1'001'200)});
  EXPECT_EQ(total(answer(), "blocked"), 2000 * kMillisecond);
  EXPECT_EQ(lines_of(recovered()), lines_of(window_->profile()));
}

TEST_F(StillOpen, AfterACrashTheyLastToTheJournalsEndAndTheUnseenAreNamed) {
  snapshot(1'001'000, {open_stall(8, 1'000'100, 1'001'000), open_stall(9, 1'000'200, 1'001'000),
                       crowd(3, 1'000'000, 1'001'000)});
  snapshot(1'002'000, {open_stall(8, 1'000'100, 1'002'000), crowd(4, 1'000'000, 1'002'000)});
  drain(1'003'000, {});
  EXPECT_THAT(lines_of(recovered()),
              UnorderedElementsAre("f1 blocked=2900 ms=1000100-1003000 ongoing=yes stall=blocked tid=8",
                                   "f1 blocked=12000 ms=1000000-1003000"));
  EXPECT_TRUE(recovered().metadata.lost.contains("open_waits"));
  EXPECT_EQ(lines_of(decode_also_unfinished(journal()).value()), lines_of(recovered()));
  EXPECT_EQ(total(decode_pprof(journal()).value(), "blocked"), 5);  // Nanoseconds, to another reader.
}

TEST_F(StillOpen, SumsOfThinnedStallsEndOnlyTheWaitsThatTheyCanHold) {
  snapshot(1'002'000, {crowd(100, 1'000'000, 1'002'000)});
  drain(1'003'000, {thinned(0, 1'000'000, 1'003'000, 1)});
  EXPECT_EQ(total(recovered(), "blocked"), 100 * 3000 * kMillisecond);

  snapshot(1'004'000, {open_stall(8, 1'002'000, 1'004'000), open_stall(9, 1'003'900, 1'004'000),
                       open_stall(10, 1'002'000, 1'004'000)});
  drain(1'005'000, {thinned(0, 1'003'900, 1'004'100), thinned(10, 1'002'000, 1'004'500)});
  EXPECT_EQ(total(recovered(), "blocked", {"ongoing=yes"}), 3000 * kMillisecond);
  EXPECT_EQ(total(recovered(), "blocked", {"ongoing=yes", "tid=8"}), 3000 * kMillisecond);
}

TEST_F(StillOpen, WhatARotationCountedIsOpenInTheNextWindowFromThere) {
  snapshot(1'001'000, {open_stall(8, 1'000'100, 1'001'000), crowd(3, 1'000'000, 1'001'000)});
  drain(1'002'000, {open_stall(8, 1'000'100, 1'002'000), crowd(3, 1'000'000, 1'002'000)});
  EXPECT_EQ(lines_of(answer()), lines_of(window_->profile()));
  EXPECT_EQ(total(decode_pprof(stored(*window_)).value(), "blocked"), 7900 * kMillisecond);
  drain(1'003'000, {});
  EXPECT_THAT(lines_of(answer()), IsEmpty());
  const auto expected = UnorderedElementsAre(
      "f1 blocked=1000 began_us=1000100000 ms=1002000-1003000 ongoing=yes stall=blocked tid=8",
      "f1 blocked=3000 ms=1002000-1003000");
  EXPECT_THAT(lines_of(recovered()), expected);
  snapshot(1'003'000,
           {later_part(open_stall(8, 1'002'000, 1'003'000), 1'000'100), crowd(3, 1'002'000, 1'003'000)});
  EXPECT_THAT(lines_of(recovered()), expected);
  EXPECT_THAT(lines_of(answer()), expected);
}

TEST_F(StillOpen, NoneLastsIntoAPause) {
  window_->change(Sampling{.episode = EpisodeKind::kPause});
  drain(1'001'000, {open_stall(8, 1'000'100, 1'001'000)});
  drain(1'009'000, {});
  EXPECT_EQ(total(recovered(), "blocked"), 900 * kMillisecond);
}

TEST_F(StillOpen, HungThreadsAreWrittenOnce) {
  const auto growth_at = [this](int64_t ms) {
    std::vector<Count> hung;
    for (uint32_t tid = 1; tid <= 500; ++tid) hung.push_back(open_stall(tid, kStart + tid, ms));
    const size_t before = journal().size();
    snapshot(ms, hung);
    return journal().size() - before;
  };
  drain(1'000'600, {});
  EXPECT_GT(growth_at(1'001'000), 1000);
  EXPECT_LT(growth_at(1'002'000), 100);
  EXPECT_EQ(recovered().samples.size(), 500);
}

TEST_F(StillOpen, AJournalWithAGapTrustsNoMarker) {
  snapshot(1'001'000, {open_stall(8, 1'000'100, 1'001'000)});
  const size_t second_update = journal().size();
  drain(1'002'000, {stall(WICK_KIND_BLOCKED, 8, 1'000'100, 1'001'500)});
  drain(1'003'000, {cpu_samples(8, 1'002'000, 1'002'010, {"f2"})});
  const Profile damaged = decode_journal(journal().replace(second_update + 30, 8, "damaged!")).value();
  EXPECT_EQ(total(damaged, "blocked"), 0);
  EXPECT_EQ(total(damaged, "samples"), 1);
}

TEST_F(StillOpen, TheirMemoryStaysBoundedWhileThreadsComeAndGo) {
  uint32_t tid = 0;
  for (int64_t ms = kStart + 1000; ms <= kStart + 60'000; ms += 1000) {
    std::vector<Count> open;
    while (open.size() < 200) open.push_back(open_stall(++tid, ms - 100, ms));
    snapshot(ms, open);
    ASSERT_LT(window_->memory_bytes(), 2 << 20);
  }
  EXPECT_EQ(total(recovered(), "blocked"), 200 * 100 * kMillisecond);
}

// Threads that run and stall at random, in two windows that have to shrink. Only one gets snapshots.
TEST_F(StillOpen, SnapshotsChangeNothingThatIsStoredAndTheJournalHasEveryWait) {
  constexpr size_t kLimit = 200'000;
  const std::unique_ptr<Window> unread = new_window();
  for (Window* window : {unread.get(), window_.get()}) window->set_memory_limits(kLimit, SIZE_MAX);
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::map<uint32_t, int64_t> waiting_since;
  int64_t waited = 0;
  size_t folded = 0;
  for (int64_t now = kStart + 500; now <= kStart + 30'000; now += 500) {
    std::vector<Count> counts;
    std::vector<Count> open;
    for (uint32_t tid = 1; tid <= 20; ++tid) {
      const std::string function = "f" + std::to_string(random() % 50);
      counts.push_back(count_of(WICK_KIND_RUNQUEUE, tid, now - 500, {"f1"}));  // Adds to an earlier row.
      counts.back().value.amount = 1;
      if (!waiting_since.contains(tid)) {
        counts.push_back(cpu_samples(tid, now - 500, now - 400, {function}));
        waiting_since[tid] = now - 400;
      } else if (random() % 3 == 0) {
        counts.push_back(stall(WICK_KIND_BLOCKED, tid, waiting_since.extract(tid).mapped(), now));
        waited += static_cast<int64_t>(counts.back().value.amount);
      }
    }
    int64_t waiting = 0;
    for (const auto& [tid, since] : waiting_since) {
      open.push_back(open_stall(tid, since, now));
      open.back().kernel = stack_of({"f" + std::to_string(100 + tid)});
      waiting += (now - since) * kMillisecond;
    }
    folded += unread->add(drain_at(now, counts))["detail"];
    drain(now, counts, open);
    const Profile asked = answer();
    ASSERT_EQ(total(asked, "blocked") - total(window_->profile(), "blocked"), waiting);
    ASSERT_EQ(lines_of(recovered()), lines_of(asked));
    ASSERT_TRUE(folded > 0 || total(asked, "blocked") == waited + waiting);
  }
  EXPECT_GT(folded, 0);
  EXPECT_TRUE(stored(*window_) == stored(*unread));
}

}  // namespace
}  // namespace wick::test
