// What a merged file keeps of stalls, and of what waits were on.
#include "profile/store/merged_stalls.h"

#include "base/fd.h"
#include "profile/pprof/pprof.h"
#include "profile/store/coarsen.h"
#include "profile/store/wait_subjects.h"
#include "tests/profile/stall_fixture.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

Profile merge(const std::vector<Profile>& windows, std::chrono::seconds step = 1min,
              size_t memory = size_t{32} << 20) {
  Coarsener coarsener(step, memory, [] { return true; });
  for (const Profile& window : windows) {
    EXPECT_TRUE(coarsener.add({.start = window.start, .duration = window.duration},
                              memory_file(encode_pprof(window))->get()));
  }
  return decode_pprof(std::move(coarsener).finish(memory / 8).bytes).value();
}

TEST(MergedStalls, EachProcessKeepsItsTotalsAndItsLongestInAnyMemory) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<Profile> windows;
    ProfileMerger merger;
    for (int i = 0; i < 5; ++i) merger.add(windows.emplace_back(random_processes(3617 + 60 * i, 6, random)));
    const Profile all = std::move(merger).finish();
    const Profile merged = merge(windows, seed % 2 == 0 ? 1min : 60min, seed < 2 ? 32 << 20 : 256 << 10);
    EXPECT_EQ(merged.metadata.lost.contains("detail"), seed >= 2);
    EXPECT_EQ(totals_by(merged, "pid"), totals_by(all, "pid"));
    EXPECT_EQ(longest_stalls(merged), longest_stalls(all));
    EXPECT_EQ(loss_of(merged, "folded_stalls"), count_real_stalls(all) - count_real_stalls(merged));
    EXPECT_EQ(rows_with(merged, " ms=").size(), count_real_stalls(merged));
    expect_no_made_up_event(merged, describe(all));
  }
}

TEST(MergedStalls, AMinuteKeepsTenAndAnHourFifty) {
  std::vector<Profile> windows;
  for (int64_t start = 3600; start < 4200; start += 60) {
    Sketch sketch = window_sketch(start);
    for (int i = 0; i < 30; ++i)
      add_stall(sketch, "slow", start * 1000 + 1000 * i, 100 + i, fmt::format("pid=1 waker_tid={}", 1 + i));
    add_stall(sketch, "brief", start * 1000, 50, "pid=2");
    windows.push_back(sketch.profile());
  }
  const Profile minutes = merge(windows);
  EXPECT_THAT(rows_with(minutes, "pid=1 stall="), SizeIs(100));
  EXPECT_THAT(rows_with(minutes, "pid=2 stall="), SizeIs(10));
  EXPECT_THAT(rows_with(minutes, "time=3600"),
              ElementsAre("slow [0, 0, 2190000000, 0] pid=1 time=3600 until=3660"));
  const Profile hours = merge({minutes}, 1h);
  EXPECT_THAT(rows_with(hours, "pid=1 stall="), SizeIs(50));
  EXPECT_EQ(loss_of(hours, "folded_stalls"), 250);
  EXPECT_EQ(describe(merge(windows, 1h)), describe(hours));
}

TEST(MergedStalls, PiecesBecomeOneRowWithTheLastWaker) {
  std::vector<Sketch> sketches;
  sketches.reserve(3);
  for (int i = 0; i < 3; ++i) sketches.push_back(window_sketch(3600 + 60 * i));
  // The first piece is shorter than all of its window's stalls.
  for (int i = 0; i < 20; ++i) add_stall(sketches[0], "other", 3'600'000 + 1000 * i, 500, "pid=1 tid=1");
  add_stall(sketches[0], "mutex", 3'659'900, 100, "pid=1 tid=2 ongoing=yes");
  add_stall(sketches[1], "mutex", 3'660'000, 60'000, "pid=1 tid=2 ongoing=yes began_us=3659900000");
  add_stall(sketches[2], "mutex", 3'720'000, 250, "pid=1 tid=2 began_us=3659900000 waker_tid=7");
  const std::vector<Profile> windows = {sketches[0].profile(), sketches[1].profile(), sketches[2].profile()};
  EXPECT_THAT(
      rows_with(merge(windows), "mutex"),
      ElementsAre("mutex [0, 0, 60350000000, 0] ms=3659900-3720250 pid=1 stall=blocked tid=2 waker_tid=7"));
  EXPECT_THAT(
      rows_with(merge({windows[0], windows[1]}), "mutex"),
      ElementsAre("mutex [0, 0, 60100000000, 0] ms=3659900-3720000 ongoing=yes pid=1 stall=blocked tid=2"));
  EXPECT_THAT(rows_with(merge({windows[1], windows[2]}), "mutex"),
              ElementsAre(testing::HasSubstr("began_us=3659900000 ms=3660000-3720250")));
  EXPECT_THAT(rows_with(merge({windows[0], windows[2]}), "mutex"), SizeIs(2));
}

TEST(MergedStalls, SlotsAndParkedWaitsBecomeSumsWithEachMinutesShare) {
  Sketch sketch = window_sketch(3630);
  add_stall(sketch, "idle", 3'659'750, 1000, "pid=1 parked=yes waker_tid=3");
  add_slot(sketch, "work", 3'640'000, "pid=1");
  add_slot(sketch, "work", 3'659'990, "pid=1");
  const Profile merged = merge({sketch.profile()});
  EXPECT_THAT(describe(merged), ElementsAre("idle [0, 0, 250000000, 0] parked=yes pid=1 time=3630 until=3660",
                                            "idle [0, 0, 750000000, 0] parked=yes pid=1 time=3660 until=3690",
                                            "work [20000000, 2, 0, 0] pid=1 time=3630 until=3660"));
  EXPECT_THAT(merged.metadata.lost, IsEmpty());
}

TEST(MergedStalls, SumsLoseClientsPortsAndAllButTheCostliestFiles) {
  Sketch sketch = window_sketch(3600);
  for (int i = 1; i <= 200; ++i) {
    sketch.add("recv", {0, 0, 1, 0},
               fmt::format("pid=1 time=3601 peer=10.0.0.7:{} peer_role=client", 40000 + i));
    sketch.add("sync", {0, 0, i, 0}, fmt::format("pid=1 time=3601 file=/tmp/{}", i));
  }
  sketch.add("ask", {0, 0, 1, 0}, "pid=1 time=3601 peer=10.0.0.9:5432 peer_role=server");
  sketch.add("unix", {0, 0, 1, 0}, "pid=1 time=3601 peer=/run/x:1 peer_role=client");
  add_stall(sketch, "slow", 3'601'000, 90, "pid=1 peer=10.0.0.7:40001 peer_role=client");
  const Profile merged = merge({sketch.profile()});
  std::vector<std::string> peers;
  for (const auto& [peer, totals] : totals_by(merged, "peer")) peers.push_back(peer);
  EXPECT_THAT(peers, ElementsAre("", "/run/x:1", "10.0.0.7:*", "10.0.0.7:40001", "10.0.0.9:5432"));
  EXPECT_THAT(rows_with(merged, "sync"), SizeIs(kSubjectsPerProcess + 1));
  EXPECT_EQ(totals_by(merged, "file").at("/tmp/200")[2], 200);
  EXPECT_EQ(totals_by(merged, "file").at("[other]")[2], 136 * 137 / 2);
  EXPECT_THAT(merged.strings, testing::Not(testing::Contains("/tmp/1")));
}

TEST(MergedStalls, AChangeOfTheStallLengthStays) {
  std::vector<Profile> windows = {window_sketch(3600).profile(), window_sketch(3660).profile()};
  windows[0].metadata.rates = {{at(3600), 99, 10ms, 50ms}};
  windows[1].metadata.rates = {{at(3660), 99, 10ms, 20ms}};
  EXPECT_THAT(merge(windows).metadata.rates,
              ElementsAre(windows[0].metadata.rates[0], windows[1].metadata.rates[0]));
}

TEST(MergedStalls, ALastPieceWithoutAStackDoesNotEraseIt) {
  const std::vector<std::string> columns = {"cpu", "overrun"};
  Sketch first(columns, 3600);
  Sketch second(columns, 3660);
  first.add("main;parse", {0, 2000 * kMs}, "pid=1 tid=1 stall=running ms=3658000-3660000 ongoing=yes");
  second.add("", {0, 3 * kMs}, "pid=1 tid=1 stall=running ms=3660000-3660003 began_us=3658000000");
  // A stack counts for more than a value.
  first.add("main;sort", {0, 20 * kMs}, "pid=1 tid=2 stall=running ms=3659980-3660000 ongoing=yes");
  second.add("", {0, 90 * kMs}, "pid=1 tid=2 stall=running ms=3660000-3660090 began_us=3659980000");
  EXPECT_THAT(describe(merge({first.profile(), second.profile()})),
              ElementsAre("main;parse [0, 2003000000] ms=3658000-3660003 pid=1 stall=running tid=1",
                          "main;sort [0, 110000000] ms=3659980-3660090 pid=1 stall=running tid=2"));
}

TEST(MergedStalls, TheLongestPieceSaysWhatItWaitedOnAndTheLastWhoWokeIt) {
  Sketch first = window_sketch(3600);
  Sketch second = window_sketch(3660);
  Sketch third = window_sketch(3720);
  add_stall(first, "a", 3'659'900, 100, "pid=1 tid=2 ongoing=yes parked=no wait=disk file=/a");
  add_stall(second, "b", 3'660'000, 60'000,
            "pid=1 tid=2 ongoing=yes began_us=3659900000 parked=no wait=network peer=db:1 peer_role=server");
  add_stall(third, "c", 3'720'000, 5,
            "pid=1 tid=2 began_us=3659900000 parked=no wait=other waker=db waker_pid=6 waker_tid=7");
  EXPECT_THAT(describe(merge({first.profile(), second.profile(), third.profile()})),
              ElementsAre("b [0, 0, 60105000000, 0] ms=3659900-3720005 parked=no peer=db:1 peer_role=server "
                          "pid=1 stall=blocked tid=2 wait=network waker=db waker_pid=6 waker_tid=7"));
}

TEST(MergedStalls, IdleConnectionsDoNotPushOutThePeerOfARealWait) {
  Sketch sketch = window_sketch(3600);
  for (int i = 1; i <= 100; ++i)
    sketch.add("idle", {0, 0, 1000 + i, 0}, fmt::format("pid=1 time=3601 parked=yes peer=10.0.1.{}:80", i));
  sketch.add("ask", {0, 0, 5, 0}, "pid=1 time=3601 parked=no peer=10.0.0.9:5432 peer_role=server");
  const TotalsByLabel peers = totals_by(merge({sketch.profile()}), "peer");
  EXPECT_THAT(peers, SizeIs(kSubjectsPerProcess + 1));
  EXPECT_EQ(peers.at("10.0.0.9:5432")[2], 5);
  EXPECT_EQ(peers.at("[other]")[2], 37 * 1000 + 37 * 38 / 2);
}

}  // namespace
}  // namespace wick::test
