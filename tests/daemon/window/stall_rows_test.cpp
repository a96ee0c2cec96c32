// Rows with times within a second: CPU samples and stalls.
#include "profile/stalls.h"
#include "tests/daemon/window/made_up_counts.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::UnorderedElementsAre;

class FineRows : public CountedWindow {
 protected:
  std::multiset<std::string> add(std::vector<Count> counts) {
    window_->add(drain_at(now_ += 1000, std::move(counts)));
    return lines_of(window_->profile());
  }

  int64_t now_ = kStart;
};

TEST_F(FineRows, CpuSamplesGetTheirSlotsAndShareTheCountersExactly) {
  window_->change(WindowSettings{.counters = {"cycles"}});
  Count samples = count_of(WICK_KIND_CPU, 8, kStart, {"f1"});
  samples.value = {4, 40 * kMillisecond, {103}};
  samples.value.slots[0] = samples.value.slots[99] = 1;
  samples.value.slots[31] = 2;
  Count flush = count_of(WICK_KIND_CPU, 8, kStart, {"f2"});
  flush.value.counters[0] = 5;
  EXPECT_THAT(add({samples, flush}),
              UnorderedElementsAre("f1 samples=1 cpu=10 cycles=25 ms=1000000-1000010 tid=8",
                                   "f1 samples=2 cpu=20 cycles=52 ms=1000310-1000320 tid=8",
                                   "f1 samples=1 cpu=10 cycles=26 ms=1000990-1001000 tid=8",
                                   "f2 cycles=5 tid=8 time=1000"));
}

TEST_F(FineRows, AStallHasItsStretchAndItsWakerUnlessThatIsAnInterrupt) {
  Count woken = stall(WICK_KIND_BLOCKED, 8, 1'000'020, 1'000'170);
  woken.stall.waker_pid = 20;
  woken.stall.waker_tid = 21;
  Count timed = woken;
  timed.key.tid = 9;
  timed.waker = stack_of({"try_to_wake_up", "hrtimer_wakeup", "asm_sysvec_apic_timer_interrupt", "f1"});
  EXPECT_THAT(
      add({woken, timed, stall(WICK_KIND_RUNQUEUE, 8, 1'000'170, 1'000'230)}),
      UnorderedElementsAre("f1 blocked=150 ms=1000020-1000170 stall=blocked tid=8 waker_pid=20 waker_tid=21",
                           "f1 blocked=150 ms=1000020-1000170 stall=blocked tid=9 waker=irq:timer",
                           "f1 runqueue=60 ms=1000170-1000230 stall=runqueue tid=8"));
  EXPECT_EQ(window_->profile().metadata.rates.at(0).stall, 50ms);
}

TEST_F(FineRows, ThePartsOfAStallHaveTheSameStart) {
  Count first = open_stall(8, 1'000'020, 1'001'000);
  Count second = stall(WICK_KIND_BLOCKED, 8, 1'001'000, 1'001'500);
  first.stall.from = first.stall.began = second.stall.began = first.stall.began + 1999;
  add({first});
  add({second});
  const Profile& profile = window_->profile();
  ASSERT_EQ(profile.samples.size(), 2);
  for (const Sample& row : profile.samples) {
    const StallLabels labels = stall_labels(profile, row.labels).value_or(StallLabels());
    EXPECT_EQ(labels.start_of(row), WallTime(1'000'020ms + 1us));
    EXPECT_EQ(labels.is_ongoing, !labels.began);
  }
}

TEST_F(FineRows, AWaitsFileOrPeerWinsOverAConfiguredLabel) {
  window_->change(WindowSettings{.labels = {{"file", "mine"}}, .has_waits = true});
  std::vector<Count> counts;
  for (const WaitSubject& subject : {WaitSubject{"/db"}, {"", "a:1", true}, {"", "b:2", false}}) {
    counts.push_back(count_of(WICK_KIND_BLOCKED, 8, kStart, {"f1"}));
    counts.back().value.amount = kMillisecond;
    counts.back().subject = std::make_shared<WaitSubject>(subject);
  }
  EXPECT_THAT(add(counts),
              UnorderedElementsAre("f1 blocked=1 file=/db tid=8 time=1000",
                                   "f1 blocked=1 file=mine peer=a:1 peer_role=server tid=8 time=1000",
                                   "f1 blocked=1 file=mine peer=b:2 peer_role=client tid=8 time=1000"));
}

TEST_F(FineRows, ThinnedStallsAndCrowdsAreSums) {
  EXPECT_THAT(
      add({thinned(0, kStart, 1'002'000, 3), thinned(8, kStart, 1'002'000), crowd(5, 1'000'500, 1'001'000)}),
      UnorderedElementsAre("f1 blocked=6000 time=1000 until=1002",
                           "f1 blocked=2000 tid=8 time=1000 until=1002",
                           "f1 blocked=2500 ms=1000500-1001000"));
}

TEST_F(FineRows, ARunningStallFollowsTheHeaviestCallsOfItsOwnSamples) {
  add({cpu_samples(8, 1'000'000, 1'000'900, {"f9", "f1"}),
       cpu_samples(8, 1'000'900, 1'000'940, {"f4", "f2", "f1"}),
       cpu_samples(8, 1'000'940, 1'000'970, {"f5", "f2", "f1"})});
  // The most frequent stack is f1;f3, but f2 has more samples than f3.
  const auto lines = add(
      {stall(WICK_KIND_OVERRUN, 8, 1'000'900, 1'001'050), stall(WICK_KIND_OVERRUN, 10, 1'001'000, 1'001'100),
       cpu_samples(8, 1'001'000, 1'001'050, {"f3", "f1"}), cpu_samples(9, 1'001'000, 1'001'900, {"f6"}),
       stall(WICK_KIND_OVERRUN, 9, 1'001'000, 1'001'100)});
  EXPECT_THAT(lines, Contains("f1;f2;f4 overrun=150 ms=1000900-1001050 stall=running tid=8"));
  EXPECT_THAT(lines, Contains("f6 overrun=100 ms=1001000-1001100 stall=running tid=9"));
  EXPECT_THAT(lines, Contains(" overrun=100 ms=1001000-1001100 stall=running tid=10"));
}

}  // namespace
}  // namespace wick::test
