// `--locks`, against a workload's own clock.
#include <gmock/gmock.h>

#include <csignal>
#include <set>

#include "tests/e2e/load.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

TEST(PortableLocks, NamesEachKindOfLockAndLeavesOutJoins) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("locks"), "waits", "30"}, {"--locks=0"});
  const std::map<std::string, std::string> names{
      {"mutex", "table_mutex"},     {"read_lock", "index_lock"},
      {"write_lock", "index_lock"}, {"condition", "queue\\+0x[23][08]"},
      {"semaphore", "0x[0-9a-f]+"}, {"barrier", "meeting"}};
  std::set<std::string> kinds;
  for (const NamedSample& sample : recording.samples) {
    if (sample.values.at("contentions") == 0) continue;
    const std::string kind = sample.label("lock_kind");
    ASSERT_TRUE(names.contains(kind)) << kind << sample.chain();
    if (!sample.has("take_" + kind)) continue;
    kinds.insert(kind);
    EXPECT_THAT(sample.label("lock"), testing::MatchesRegex(names.at(kind)));
  }
  EXPECT_EQ(kinds.size(), names.size());
}

TEST(Locks, TimesKnownWaits) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("locks"), "waits", "20"}, {"--locks"});
  for (const std::string kind : {"mutex", "read_lock", "write_lock", "condition", "semaphore", "barrier"}) {
    // At least as long as the lock was held, and at most as long as the call took.
    const double delay = recording.total_in("delay", "take_" + kind);
    EXPECT_GE(delay, 5 * (kind == "mutex" ? 80e6 : 20e6)) << kind;
    EXPECT_LE(measured(kind, delay / recording.reported(kind)), 1);
    EXPECT_EQ(recording.total_in("contentions", "take_" + kind), 5) << kind;
  }
}

TEST(Locks, OnlyCountsWaitsBelowTheThreshold) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("locks"), "waits", "20"}, {"--locks=60ms"});
  // The five for the mutex, and any other that a stall has stretched.
  const int long_waits = static_cast<int>(recording.total("contentions"));
  EXPECT_LE(long_waits, recording.reported("long_waits"));
  EXPECT_EQ(recording.total_in("contentions", "take_mutex"), 5);
  std::string rest = std::to_string(30 - long_waits);
  for (int all = 31; all < 35; ++all) rest += "|" + std::to_string(all - long_waits);
  EXPECT_THAT(recording.outcome.err,
              testing::ContainsRegex(" (" + rest + ") waits for locks, .* below the threshold"));
}

TEST(Locks, SeesNothingOfAFreeLock) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("locks"), "free", "1000000"}, {"--locks=0"});
  EXPECT_EQ(recording.total("contentions"), 0);
  EXPECT_THAT(recording.outcome.err, HasSubstr("tracing took 0"));
}

TEST(PortableLocks, ShowsADeadlockThatBeganBefore) {
  WICK_NEEDS_ROOT();
  const Process stuck({workload("locks"), "stuck"});
  ASSERT_TRUE(eventually([&] { return !stuck.out().empty(); }));
  await_state(stuck.pid(), 'S');
  const Recording recording = record({}, {"--locks", "-p", std::to_string(stuck.pid()), "-d", "500ms"});
  EXPECT_GE(recording.total("delay",
                            [](const NamedSample& s) {
                              return s.has("wait_an_hour") && s.label("lock") == "table_mutex";
                            }),
            5e8);
}

TEST(Locks, AWaitGoesOnAfterAStop) {
  WICK_NEEDS_ROOT();
  const Held stuck({workload("locks"), "stuck"});
  double after_the_stop = 0;
  const Recording recording = record_while(stuck.pid(), {"--locks"}, [&] {
    const double began = now();
    stuck.release();
    EXPECT_TRUE(eventually([&] { return !stuck.out().empty(); }));
    await_state(stuck.pid(), 'S');
    stuck.signal(SIGSTOP);
    await_state(stuck.pid(), 'T');
    stuck.signal(SIGCONT);
    await_state(stuck.pid(), 'S');
    after_the_stop = now() - began + 2e8;  // Longer than the wait before it.
    ::usleep(static_cast<useconds_t>(after_the_stop / 1000));
  });
  EXPECT_GE(recording.total_in("delay", "wait_an_hour"), after_the_stop);
}

}  // namespace
}  // namespace wick::test
