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
  }
};

Recording::Filter blocked_in(const std::string& function) {
  return [=](const NamedSample& s) {
    return s.is_whole() && s.has_chain("run_thread;" + function) && s.label("wait") == "lock";
  };
}

// The share of each stored window but the first in which `filter` holds.
std::vector<double> shares_of_windows(const Daemon& daemon, const Recording::Filter& filter) {
  const nlohmann::json windows = daemon.json({"list"})["profiles"];
  std::vector<double> shares;
  for (size_t i = 1; i < windows.size(); ++i) {
    Recording window;
    window.add_file(daemon.profiles() + "/" + windows[i]["name"].get<std::string>());
    shares.push_back(window.total("blocked", filter) / windows[i]["duration_ns"].get<double>());
  }
  return shares;
}

TEST(OpenWaits, ADeadlockFromBeforeTheDaemonFillsEveryWindowWithBothStacks) {
  WICK_NEEDS_ROOT();
  const Stuck deadlock({"deadlock"});
  const Daemon daemon(own_processes() + kNotAdaptive, "2s");
  ASSERT_TRUE(eventually([&] { return daemon.stored_files().size() >= 4; }, std::chrono::seconds(90)));
  for (const char* function : {"first_then_second", "second_then_first"}) {
    const std::vector<double> shares = shares_of_windows(daemon, blocked_in(function));
    EXPECT_THAT(shares, testing::Each(testing::DoubleNear(1, 0.03)));
    measured(std::string(function) + " / window", shares.at(0));
  }
}

TEST(PortableOpenWaits, ADeadlockFromBeforeTheDaemonShowsBothStacks) {
  WICK_NEEDS_ROOT();
  const Stuck deadlock({"deadlock"});
  const Daemon daemon(own_processes() + kNotAdaptive);
  EXPECT_TRUE(eventually(
      [&] {
        const Recording recording = daemon.query();
        return recording.total("blocked", blocked_in("first_then_second")) > 1e9 &&
               recording.total("blocked", blocked_in("second_then_first")) > 1e9;
      },
      std::chrono::seconds(120)));
}

TEST(OpenWaits, QueriesSeeAWaitGrowAndItsEndDoesNotCountItAgain) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes() + kNotAdaptive);
  Stuck sleeper({"sleep"});
  const auto blocked = [&] {
    return daemon.query().total("blocked", [&](const NamedSample& s) {
      return s.label("comm") == "waits" && s.label("wait") == "sleep";
    });
  };
  ::usleep(1'200'000);
  const double first = blocked();
  EXPECT_GT(first, 1e9);
  ::usleep(300'000);
  EXPECT_GT(blocked(), first + 0.29e9);
  ::usleep(1'200'000);
  sleeper.signal(SIGUSR1);
  const double slept = Recording{.outcome = sleeper.wait()}.reported("slept");
  EXPECT_NEAR(blocked(), slept - daemon.query().total_in("runqueue", "long_sleep"), 0.03e9);
  EXPECT_GT(daemon.query().total("blocked",
                                 [](const NamedSample& s) {
                                   return s.label("comm") == "waits" && s.labels.contains("until");
                                 }),
            1e9);
}

TEST(OpenWaits, AReloadKeepsTheTimeOfATargetThatItRemovesAndNoneOfTheTimeAway) {
  WICK_NEEDS_ROOT();
  const Process sleeper({"sleep", "100"});
  const Process other({"sleep", "100"});
  const auto only = [](const Process& process) {
    return "targets: {pids: [" + std::to_string(process.pid()) + "]}\n";
  };
  const Daemon daemon(only(sleeper) + kNotAdaptive);
  ::sleep(1);
  daemon.write_config(only(other));
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  const auto blocked = [&] { return daemon.query().total("blocked", in_process(sleeper.pid())); };
  const double before = blocked();
  EXPECT_GT(before, 1e9);
  ::sleep(3);
  daemon.write_config(only(sleeper));
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  EXPECT_LT(blocked(), before + 2e9);
}

TEST(OpenWaits, AProcessWhoseMemoryCannotBeReadStopsNoRotationAndHidesNoOther) {
  WICK_NEEDS_ROOT();
  if (::access("/dev/fuse", W_OK) != 0) GTEST_SKIP() << "this machine has no FUSE";
  const TempDir folder;
  const Stuck wedged({folder.write("stack", "")}, "wedged");
  const Stuck deadlock({"deadlock"});
  Daemon daemon(own_processes() + kNotAdaptive, "1s");
  ASSERT_TRUE(eventually([&] { return daemon.stored_files().size() >= 4; }));
  const auto not_read = [](const NamedSample& s) {
    return s.label("thread") == "wedged" && s.label("unwind") == "stack_not_read" &&
           s.label("wait") == "sleep";
  };
  EXPECT_THAT(shares_of_windows(daemon, not_read), testing::Each(testing::DoubleNear(1, 0.03)));
  EXPECT_THAT(shares_of_windows(daemon, blocked_in("first_then_second")),
              testing::Each(testing::DoubleNear(1, 0.03)));
  const nlohmann::json list = daemon.json({"list"});
  for (const nlohmann::json& window : list["profiles"]) {
    measured("ms past the second",
             static_cast<double>(window["start_ns"].get<int64_t>() % 1'000'000'000) / 1e6);
  }
  daemon.process().signal(SIGTERM);
  EXPECT_EQ(daemon.process().wait().status, 0);
}

TEST(OpenWaits, EachOfThousandsOfParkedThreadsHasItsStackAndCanBeLeftOut) {
  WICK_NEEDS_ROOT();
  const Stuck pool({"pool", "3000"});
  const Stuck deadlock({"deadlock"});
  const Daemon daemon(own_processes() + kNotAdaptive);
  ::usleep(100'000);
  std::set<std::string> threads;
  for (const NamedSample& sample : daemon.query().samples) {
    if (blocked_in("parked")(sample)) threads.insert(sample.label("tid"));
  }
  EXPECT_EQ(threads.size(), 3000U);

  const Words top = {"top", "--metric", "blocked", "--by", "thread", "--comm", "waits"};
  EXPECT_THAT(daemon.wick(top).out, testing::HasSubstr("--no-parked"));
  EXPECT_EQ(daemon.json(top + Words{"--no-parked"})["rows"].size(), 2U);
}

}  // namespace
}  // namespace wick::test
