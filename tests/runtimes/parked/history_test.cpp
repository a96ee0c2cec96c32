// What outlasts a window, and what does not.
#include "runtimes/parked/parked_label.h"
#include "tests/runtimes/parked/waits.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST_F(Waits, AHangStaysRealThroughWindowsThatShowNothingElse) {
  wait(epoll_in("main;loop"), 900);
  EXPECT_THAT(real(), IsEmpty());
  const int64_t began = now_ms_;
  for (int minute = 0; minute < 60; ++minute) {
    hang(condition_in("main;loop;handle"), kMain, minute == 0 ? 0 : began);
    ASSERT_THAT(real(), ElementsAre("handle")) << minute;
  }
}

TEST_F(Waits, AHangDoesNotBecomeTheUsualSleep) {
  for (int i = 0; i < 9; ++i) {
    wait(sleep_in("main;the_stall"), 200);
    wait(sleep_in("main;between"), 1300);
  }
  hang(sleep_in("main;the_stall"));
  EXPECT_THAT(real(), ElementsAre("the_stall"));
}

TEST_F(Waits, ABacklogStaysRealUntilItsIdleWaitIsForgotten) {
  wait(epoll_in("main;loop"), 900);
  for (int minute = 0; minute <= 12; ++minute) {
    for (int i = 0; i < 5; ++i) wait(sleep_in("main;loop;handle"), 150);
    EXPECT_EQ(real().size(), minute < 12 ? 1U : 0U) << minute;
  }
}

TEST_F(Waits, ASumWithoutAThreadIsJudgedLikeItsPlaceInTheProcess) {
  wait(epoll_in("main;loop"), 900);
  wait(sleep_in("main;loop;handle"), 150);
  real();
  for (const Place& at : {epoll_in("main;loop"), sleep_in("main;loop;handle"), sleep_in("ticker")})
    wait(at, 5000, kUnknown);
  wait(sleep_in("ticker"), 10'000, 8);
  EXPECT_THAT(real(), ElementsAre("handle"));
}

TEST_F(Waits, ANewThreadWithAnOldIdStartsAfresh) {
  for (int i = 0; i < 3; ++i) wait(epoll_in("server;loop"), 900, 8);
  for (int i = 0; i < 3; ++i) wait(sleep_in("ticker;run;tick"), 100, 8);
  EXPECT_THAT(real(), IsEmpty());
}

TEST_F(Waits, ThreadsAndPlacesThatAreGoneAreForgotten) {
  for (int tid = 8; tid < 108; ++tid) wait(sleep_in(fmt::format("f{}", tid)), 100, tid);
  real();
  EXPECT_EQ(history_.threads(), 100U);
  EXPECT_EQ(history_.places(), 100U);
  for (int minute = 0; minute < 11; ++minute) real();
  EXPECT_EQ(history_.threads() + history_.places(), 0U);
}

TEST_F(Waits, TheNewestPlacesAreKeptWhenThereAreTooMany) {
  for (size_t i = 0; i < WaitHistory::kMostPlaces; ++i) wait(poll_in(fmt::format("f{}", i)), 100, 8);
  real();
  wait(epoll_in("main;loop"), 900);
  real();
  EXPECT_EQ(history_.places(), WaitHistory::kMostPlaces);
  hang(sleep_in("main;loop;handle"));
  EXPECT_THAT(real(), ElementsAre("handle"));
}

TEST(ParkedLabel, GoesOnWaitsAndRunningStallsThatHaveNoVerdict) {
  Sketch sketch({"cpu", "blocked", "overrun"});
  sketch.add("a", {1, 0, 0}, "pid=7").add("b", {0, 1, 0}, "pid=7").add("c", {0, 1, 0}, "pid=7");
  sketch.add("d", {0, 0, 1}, "parked=maybe").add("e", {0, 1, 0}, "parked=yes");
  label_parked(sketch.profile(), {false, true, false, false, false});
  EXPECT_THAT(describe(sketch.profile()),
              ElementsAre("a [1, 0, 0] pid=7", "b [0, 1, 0] parked=yes pid=7", "c [0, 1, 0] parked=no pid=7",
                          "d [0, 0, 1] parked=no", "e [0, 1, 0] parked=yes"));
}

}  // namespace
}  // namespace wick::test
