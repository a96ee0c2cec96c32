// Waits that have not ended.
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

// A workload that has reached the waits in which it stays.
struct Stuck : Process {
  explicit Stuck(const Words& arguments, const std::string& program = "waits")
      : Process(Words{workload(program)} + arguments) {
    EXPECT_TRUE(eventually([this] { return !out().empty(); })) << err();
    if (program == "waits") await_state(pid(), 'S');
  }
};

Recording::Filter blocked_in(const std::string& function) {
  return [=](const NamedSample& s) {
    return s.is_whole() && s.has_chain("run_thread;" + function) && s.label("wait") == "lock";
  };
}

auto between(double least, double most) { return testing::AllOf(testing::Ge(least), testing::Le(most)); }

// Once its stack has been read, the wait fills the time from one rotation to the next.
void expect_no_gap(const Daemon& daemon, const Recording::Filter& filter) {
  ASSERT_TRUE(eventually([&] { return daemon.query().total("blocked", filter) > 0; }));
  const auto stored = [&] {
    EXPECT_EQ(daemon.wick({"rotate"}).status, 0);
    return daemon.stored().total("blocked", filter);
  };
  const double before = now();
  const double first = stored();
  const double after = now();
  ::usleep(1'100'000);
  const double at_least = now() - after;
  const double added = stored() - first;
  EXPECT_THAT(added, between(at_least, now() - before));
}

TEST(PortableOpenWaits, ADeadlockFromBeforeTheDaemonFillsEveryWindowWithBothStacks) {
  WICK_NEEDS_ROOT();
  const Stuck deadlock({"deadlock"});
  const Daemon daemon(only(deadlock) + kNotAdaptive);
  expect_no_gap(daemon, blocked_in("first_then_second"));
  expect_no_gap(daemon, blocked_in("second_then_first"));
}

TEST(OpenWaits, QueriesSeeAWaitGrowAndItsEndDoesNotCountItAgain) {
  WICK_NEEDS_ROOT();
  Held sleeper({workload("waits"), "sleep"});
  const Daemon daemon(only(sleeper) + kNotAdaptive);
  const double released = now();
  sleeper.release();
  ASSERT_TRUE(eventually([&] { return !sleeper.out().empty(); }));
  await_state(sleeper.pid(), 'S');
  const double asleep = now();
  const auto blocked = [&] { return daemon.query().total("blocked", with("wait", "sleep")); };
  for (const int milliseconds : {1200, 300}) {
    ::usleep(milliseconds * 1000);
    const double at_least = now() - asleep;
    const double so_far = blocked();
    EXPECT_THAT(so_far, between(at_least, now() - released));
  }
  ::usleep(1'200'000);
  const double at_least = now() - asleep;
  sleeper.signal(SIGUSR1);
  const double slept = Recording{.outcome = sleeper.wait()}.reported("slept");
  // The workload takes its time on the CPU from the wait, and the kernel's clock for that is a little
  // coarser.
  EXPECT_THAT(blocked(), between(at_least, slept + 0.01e9));
  EXPECT_GT(daemon.query().total("blocked",
                                 [](const NamedSample& s) {
                                   return s.label("wait") == "sleep" && s.labels.contains("until");
                                 }),
            1e9);
}

TEST(OpenWaits, AReloadKeepsTheTimeOfATargetThatItRemovesAndNoneOfTheTimeAway) {
  WICK_NEEDS_ROOT();
  const Process sleeper({"sleep", "1000"});
  const Process other({"sleep", "1000"});
  await_state(sleeper.pid(), 'S');
  const Daemon daemon(only(sleeper) + kNotAdaptive);
  ::sleep(1);
  daemon.write_config(only(other));
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  const auto blocked = [&] { return daemon.query().total("blocked", in_process(sleeper.pid())); };
  const double before = blocked();
  EXPECT_GT(before, 1e9);
  ::sleep(2);
  const double back = now();
  daemon.write_config(only(sleeper));
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  const double added = blocked() - before;
  EXPECT_LE(added, now() - back);
}

TEST(OpenWaits, AProcessWhoseMemoryCannotBeReadStopsNoRotationAndHidesNoOther) {
  WICK_NEEDS_ROOT();
  if (::access("/dev/fuse", W_OK) != 0) GTEST_SKIP() << "this machine has no FUSE";
  const TempDir folder;
  const Stuck wedged({folder.write("stack", "")}, "wedged");
  const Stuck deadlock({"deadlock"});
  Daemon daemon(only({wedged.pid(), deadlock.pid()}) + kNotAdaptive, "1s");
  ASSERT_TRUE(eventually([&] { return daemon.stored_files().size() >= 2; }));
  expect_no_gap(daemon, [](const NamedSample& s) {
    return s.label("thread") == "wedged" && s.label("unwind") == "stack_not_read" &&
           s.label("wait") == "sleep";
  });
  expect_no_gap(daemon, blocked_in("first_then_second"));
  daemon.stop();
}

TEST(OpenWaits, EachOfThousandsOfParkedThreadsHasItsStackAndCanBeLeftOut) {
  WICK_NEEDS_ROOT();
  const Stuck pool({"pool", "3000"});
  const Stuck deadlock({"deadlock"});
  const Daemon daemon(only({pool.pid(), deadlock.pid()}) + kNotAdaptive);
  // A query waits a second for the stacks. Those that come later go into the next.
  std::set<std::string> threads;
  EXPECT_TRUE(eventually([&] {
    for (const NamedSample& sample : daemon.query().samples) {
      if (blocked_in("parked")(sample)) threads.insert(sample.label("tid"));
    }
    return threads.size() == 3000;
  })) << threads.size();

  daemon.wick({"rotate"});
  const std::string newest = daemon.json({"rotate"})["profile"]["name"];
  const Words top = {"top", "--metric", "blocked", "--by", "thread", daemon.profiles() + "/" + newest};
  EXPECT_THAT(daemon.wick(top).out, testing::HasSubstr("--no-parked"));
  EXPECT_EQ(daemon.json(top + Words{"--no-parked"})["rows"].size(), 2U);
}

}  // namespace
}  // namespace wick::test
