// `--locks`, against a workload's own clock.
#include <gmock/gmock.h>

#include "tests/e2e/recording.h"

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
    EXPECT_NEAR(measured(kind, recording.total_in("delay", "take_" + kind) / recording.reported(kind)), 1,
                0.05);
    EXPECT_EQ(recording.total_in("contentions", "take_" + kind), 5) << kind;
  }
}

TEST(Locks, OnlyCountsWaitsBelowTheThreshold) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("locks"), "waits", "20"}, {"--locks=60ms"});
  // The five for the mutex, and any other that a stall has stretched.
  const int long_waits = static_cast<int>(recording.reported("long_waits"));
  EXPECT_EQ(recording.total("contentions"), long_waits);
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
  const Recording recording = record({}, {"--locks", "-p", std::to_string(stuck.pid()), "-d", "500ms"});
  EXPECT_GE(recording.total("delay",
                            [](const NamedSample& s) {
                              return s.has("wait_an_hour") && s.label("lock") == "table_mutex";
                            }),
            5e8);
}

TEST(Locks, AWaitGoesOnAfterAStop) {
  WICK_NEEDS_ROOT();
  const Recording recording = record(
      {"sh", "-c", "$0 stuck & sleep 0.1; kill -STOP $!; sleep 0.05; kill -CONT $!; sleep 0.6; kill $!",
       workload("locks")},
      {"--locks"});
  EXPECT_GT(recording.total_in("delay", "wait_an_hour"), 5e8);
}

}  // namespace
}  // namespace wick::test
