// Whom a wait is blamed on, when that is not whoever ran last.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

// On a slow machine the budget would raise the threshold, and leave too few draws to judge by.
Recording watch_culprits(const Words& arguments, const std::string& settings = "") {
  Held culprits(Words{workload("culprits")} + arguments);
  Daemon daemon(only(culprits) + kNotAdaptive + settings);
  const Outcome outcome = culprits.run();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  daemon.stop();
  Recording recording = daemon.stored();
  recording.outcome = outcome;
  return recording;
}

double blame_of(const Recording& recording, const std::string& process) {
  return recording.only(with("comm", "victim")).total("runqueue", with("preempted_by", process));
}

// Other processes may really have taken the CPU, so only two of the workload's own are compared. Each draw
// stands for one wait, in which each rival has the CPU for a few milliseconds, or for a pick of at most
// `longest_pick`.
void expect_blame_like_cpu_time(const Recording& recording, const std::string& other, double longest_pick) {
  const double both = recording.reported("hog") + recording.reported(other);
  const double truth = measured("truth", recording.reported("hog") / both);
  const double wait = 4e6 * recording.reported("lifetime") / recording.reported("victim");
  const double error = chance(both / std::max(wait, longest_pick)) * std::sqrt(truth * (1 - truth));
  const double blame = blame_of(recording, "hog") + blame_of(recording, other);
  EXPECT_NEAR(measured("hog's share", blame_of(recording, "hog") / blame), truth, std::max(error, 0.1));
  EXPECT_GT(measured("blame / CPU time", blame / both), 0.3);
}

TEST(PortableBlame, AHogIsBlamedAndNotTheTickerThatRanLast) {
  WICK_NEEDS_ROOT();
  expect_blame_like_cpu_time(watch_culprits({"cpu", "1500", "1"}), "ticker", 50e6);
}

TEST(Blame, TwoHogsShareItAsTheyShareTheCpu) {
  WICK_NEEDS_ROOT();
  const std::string exact = "off_cpu: {threshold: 1ms}\n";
  expect_blame_like_cpu_time(watch_culprits({"cpu", "1000", "2"}, exact), "lesser_hog", 1e6);
}

bool is_for_the_lock(const NamedSample& sample) {
  return sample.label("wait") == "lock" &&
         (sample.has("pass_through") || sample.has("hold_first") || sample.has("hold_second"));
}

bool is_release(const NamedSample& sample) {
  return sample.label("interrupt").empty() && (sample.has("futex_wake") || sample.has("do_futex")) &&
         (sample.has("pass_through") || sample.has("hold_first") || sample.has("hold_second"));
}

// The share of the lock's credit that the first holder has, under its own stack.
double first_holders_share(const Recording& recording) {
  const Recording releases = recording.only(is_release);
  const double credit = releases.total("wakeup");
  EXPECT_NEAR(measured("wakeup / blocked", credit / recording.total("blocked", is_for_the_lock)), 1, 0.25);
  return measured("share", releases.only(with("thread", "first")).total_in("wakeup", "hold_first") / credit);
}

TEST(PortableBlame, ALocksHolderIsCreditedAndNotItsVictims) {
  WICK_NEEDS_ROOT();
  EXPECT_GT(
      first_holders_share(watch_culprits({"mutex", portable_ms(2000), is_in_vm() ? "500000" : "60000"})),
      0.8);
}

TEST(Blame, SoIsAHolderWhoseHoldsAreUnderTheThreshold) {
  WICK_NEEDS_ROOT();
  EXPECT_GT(first_holders_share(watch_culprits({"mutex", "3000", "2000"})), 0.8);
}

TEST(Blame, SoIsTheHolderOfEachKindOfLock) {
  WICK_NEEDS_ROOT();
  for (const char* kind : {"rwlock", "shared", "retaken", "broadcast"})
    EXPECT_GT(first_holders_share(watch_culprits({kind, "1500", "20000"})), 0.8) << kind;
}

TEST(Blame, TwoHoldersShareItAsTheyShareTheLock) {
  WICK_NEEDS_ROOT();
  const Recording recording = watch_culprits({"mutex", "4000", "15000", "5000"});
  const double first = recording.reported("waited_for_first");
  EXPECT_NEAR(first_holders_share(recording),
              measured("truth", first / (first + recording.reported("waited_for_second"))), 0.15);
}

}  // namespace
}  // namespace wick::test
