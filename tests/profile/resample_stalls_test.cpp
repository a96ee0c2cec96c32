// What resampling keeps for each process.
#include "profile/pprof/pprof.h"
#include "profile/transform/resample.h"
#include "tests/profile/stall_fixture.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::SizeIs;

TEST(ResampleProcesses, KeepsTheirTotalsAndLongestStallsAndMakesUpNoEvent) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Profile full = random_processes(1030, 8, random);
    const size_t room = 56 + random() % (seed % 2 == 0 ? 100 : full.samples.size());
    const Profile small = resample(full, room, seed);
    EXPECT_LE(small.samples.size(), room);
    EXPECT_EQ(totals_by(small, "pid"), totals_by(full, "pid"));
    EXPECT_EQ(totals_by(small, "comm"), totals_by(full, "comm"));
    EXPECT_EQ(longest_stalls(small), longest_stalls(full));
    EXPECT_EQ(loss_of(small, "folded_stalls"), count_real_stalls(full) - count_real_stalls(small));
    expect_no_made_up_event(small, describe(full));
  }
}

TEST(ResampleProcesses, OneWithThousandsOfThreadsPaysAlone) {
  Sketch sketch = window_sketch(1020);
  for (int i = 0; i < 300; ++i)
    add_slot(sketch, fmt::format("main;f{}", i % 40), 1'020'000 + 200 * i, "comm=svc pid=1 tid=1");
  for (int i = 0; i < 40; ++i)
    add_stall(sketch, "main;stall", 1'020'000 + 1500 * i, 200, "comm=svc pid=1 tid=2");
  const std::multiset<std::string> service = describe(sketch.profile());
  for (int i = 0; i < 6000; ++i) {
    add_stall(sketch, "idle", 1'020'000 + i % 3 * 20'000, 20'000,
              fmt::format("comm=sleepers pid=9 tid={}", 10 + i / 3));
  }
  const Profile small = resample(sketch.profile(), 700, 1);
  EXPECT_EQ(rows_with(small, "comm=svc"), service);
  EXPECT_EQ(totals_by(small, "pid"), totals_by(sketch.profile(), "pid"));
  // A sum of several threads is not passed off as one of them.
  for (const auto& [tid, totals] : totals_by(small, "tid")) {
    if (tid.empty()) continue;
    EXPECT_LE(totals[2], 60'000 * kMs) << tid;
  }
}

class OneProcess : public testing::Test {
 protected:
  // 400 slots that make 200 rows by the second, 400 short waits, 400 parked waits and 100 stalls.
  OneProcess() {
    for (int i = 0; i < 400; ++i) {
      const std::string labels = fmt::format("pid=1 tid={}", 1 + i / 2 % 4);
      add_slot(sketch_, fmt::format("cpu;f{}", i / 2), 1'020'000 + i / 2 * 300 + i % 2 * 10, labels);
      sketch_.add(fmt::format("short;f{}", i), {0, 0, 0, 1000},
                  fmt::format("{} time={}", labels, 1020 + i % 60));
      add_stall(sketch_, "idle", 1'020'000 + 150 * i, 150, labels + " parked=yes");
      if (i < 100) add_stall(sketch_, "slow", 1'020'000 + 500 * i, 100 + i, labels + " waker_tid=7");
    }
  }

  [[nodiscard]] bool is_whole(const Profile& small, const std::string& text) {
    return rows_with(small, text) == rows_with(sketch_.profile(), text);
  }

  Sketch sketch_ = window_sketch(1020);
};

TEST_F(OneProcess, GivesUpParkedWaitsFirstAndKeepsEachThreadsTotal) {
  const Profile small = resample(sketch_.profile(), 1000, 1);
  EXPECT_FALSE(is_whole(small, "idle"));
  EXPECT_TRUE(is_whole(small, "short") && is_whole(small, "cpu") && is_whole(small, "slow"));
  EXPECT_EQ(totals_by(small, "tid"), totals_by(sketch_.profile(), "tid"));
  EXPECT_EQ(loss_of(small, "folded_stalls"), 0);
}

TEST_F(OneProcess, ThenShortWaits) {
  const Profile small = resample(sketch_.profile(), 700, 1);
  EXPECT_FALSE(is_whole(small, "short"));
  EXPECT_TRUE(is_whole(small, "cpu") && is_whole(small, "slow"));
}

TEST_F(OneProcess, ThenSlotsWhichLosesNoStack) {
  const Profile small = resample(sketch_.profile(), 400, 1);
  EXPECT_THAT(rows_with(small, "cpu"), SizeIs(200));
  EXPECT_THAT(rows_with(small, "cpu;f10 "), ElementsAre("cpu;f10 [20000000, 2, 0, 0] pid=1 tid=3 time=1023"));
  EXPECT_TRUE(is_whole(small, "slow"));
}

TEST_F(OneProcess, ThenCpuRows) {
  const Profile small = resample(sketch_.profile(), 200, 1);
  EXPECT_LT(rows_with(small, "cpu").size(), 100);
  EXPECT_TRUE(is_whole(small, "slow"));
  EXPECT_EQ(totals_by(small, "tid"), totals_by(sketch_.profile(), "tid"));
}

TEST_F(OneProcess, AndLastItsShortestStalls) {
  const Profile small = resample(sketch_.profile(), 60, 1);
  const size_t kept = count_real_stalls(small);
  EXPECT_GE(kept, 25);
  EXPECT_EQ(loss_of(small, "folded_stalls"), 100 - kept);
  for (size_t row = 0; row < small.samples.size(); ++row) {
    if (label_of(small, row, "waker_tid") != "7") continue;
    EXPECT_GE(small.values_of(row)[2], (200 - kept) * kMs);
  }
}

TEST(ResampleProcesses, ALongAndCommonWaitDoesNotHideARareOne) {
  Sketch sketch = window_sketch(1020);
  for (int i = 0; i < 200; ++i) add_stall(sketch, "poll", 1'020'000 + 10 * i, 5000, "pid=1");
  add_stall(sketch, "fsync", 1'030'000, 80, "pid=1");
  EXPECT_THAT(rows_with(resample(sketch.profile(), 10, 1), "fsync"),
              ElementsAre("fsync [0, 0, 80000000, 0] ms=1030000-1030080 pid=1 stall=blocked"));
}

TEST(ResampleProcesses, ASumRunsOverTheTimeOfWhatItTook) {
  Sketch sketch = window_sketch(1020);
  for (int i = 0; i < 20; ++i)
    add_stall(sketch, "idle", 1'030'000 + 1000 * i, 1000,
              fmt::format("pid=1 tid=2 parked=yes waker_tid={}", i + 5));
  EXPECT_THAT(describe(resample(sketch.profile(), 1, 1)),
              ElementsAre("idle [0, 0, 20000000000, 0] parked=yes pid=1 tid=2 time=1030 until=1050"));
}

TEST(ResampleProcesses, MoreThanThereIsRoomForAreJoinedByName) {
  Sketch sketch = window_sketch(1020);
  for (int i = 0; i < 50; ++i)
    add_slot(sketch, fmt::format("main;f{}", i), 1'020'000 + 10 * i, "comm=svc pid=1");
  const std::multiset<std::string> service = describe(sketch.profile());
  for (int i = 0; i < 3000; ++i)
    add_slot(sketch, "compile", 1'020'000 + 10 * i, fmt::format("comm=cc{} pid={}", i % 3, 10 + i));
  const Profile small = resample(sketch.profile(), 600, 1);
  EXPECT_LE(small.samples.size(), 600);
  EXPECT_EQ(totals_by(small, "comm"), totals_by(sketch.profile(), "comm"));
  EXPECT_EQ(rows_with(small, "comm=svc"), service);
  TotalsByLabel named = totals_by(small, "pid");
  named.erase("");
  EXPECT_GT(named.size(), 200);
  EXPECT_THAT(totals_by(sketch.profile(), "pid"), IsSupersetOf(named));
}

TEST(ResampleProcesses, MoreNamesThanThereIsRoomForLeaveTheHeaviest) {
  Sketch sketch;
  for (int i = 1; i <= 500; ++i) sketch.add("main", {i}, fmt::format("comm=p{} pid={}", i, i));
  const Profile small = resample(sketch.profile(), 40, 1);
  EXPECT_LE(small.samples.size(), 40);
  EXPECT_THAT(rows_with(small, "p500"), ElementsAre("main [500] comm=p500 pid=500"));
  EXPECT_EQ(totals_by(small, "none"), totals_by(sketch.profile(), "none"));
}

TEST(ResampleProcesses, AFileThatIsALittleTooLargeLosesItsSlotsAndNoStack) {
  std::mt19937 random(1);
  Sketch sketch = window_sketch(1020);
  for (int i = 0; i < 3000; ++i)
    add_slot(sketch, fmt::format("main;f{}", random() % 300), 1'020'000 + 20 * i, "pid=1");
  const Fitted fitted = encode_within(sketch.profile(), encode_pprof(sketch.profile()).size() * 9 / 10, 1);
  const Profile small = decode_pprof(fitted.bytes).value();
  EXPECT_THAT(rows_with(small, " ms="), IsEmpty());
  EXPECT_THAT(rows_with(small, " until="), IsEmpty());
  EXPECT_EQ(small.stacks.size(), sketch.profile().stacks.size());
  EXPECT_EQ(small.metadata.episodes.at(0).kind, EpisodeKind::kResampled);
}

}  // namespace
}  // namespace wick::test
