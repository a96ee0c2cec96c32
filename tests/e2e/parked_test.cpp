// Parked and real waits in Debian's PostgreSQL, all of whose processes wait in epoll or select.
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/e2e/daemon.h"
#include "tests/e2e/row_lock.h"

namespace wick::test {
namespace {

constexpr double kSecond = 1e9;

TEST(Parked, ARowLockShowsInTheBackendAndItsClientAndIdleWorkersDoNot) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  RowLock database(folder);
  ASSERT_NO_FATAL_FAILURE(database.await_start());
  const nlohmann::json pids = nlohmann::json::parse(database.out());
  const Daemon daemon(only(database));

  const auto polled = [&](const nlohmann::json& pid, const Words& more) -> double {
    return daemon
        .json(Words{"top", "--metric", "blocked", "--label", "wait=poll", "--pid", pid.dump()} + more)
        .at("total");
  };
  const auto expect_only_the_lock = [&](const Words& source) {
    const Words real = Words{"--no-parked"} + source;
    EXPECT_GE(polled(pids["backend"], real + Words{"--focus", "ProcSleep", "--label", "peer=127.0.0.1:*",
                                                   "--label", "peer_role=client"}),
              kSecond);
    EXPECT_GE(polled(pids["client"], real + Words{"--focus", "^transfer$", "--label", "peer=127.0.0.1:5432"}),
              kSecond);
    for (const nlohmann::json& pid : pids["idle"]) {
      EXPECT_GT(polled(pid, source), 0) << pid;
      EXPECT_EQ(polled(pid, real), 0) << pid;
    }
  };
  // The postmaster, five background processes and two idle backends.
  EXPECT_GE(pids["idle"].size(), 8U);
  ASSERT_TRUE(eventually([&] {
    return daemon.query().total("blocked", in_process(pids["backend"])) > 2 * kSecond &&
           polled(pids["client"], {"--focus", "^transfer$"}) > 2 * kSecond &&
           std::ranges::all_of(pids["idle"], [&](const auto& pid) { return polled(pid, {}) > 0; });
  }));
  expect_only_the_lock({});

  database.signal(SIGUSR1);
  ASSERT_TRUE(eventually([&] { return database.out().ends_with("done\n"); })) << database.err();
  ASSERT_EQ(daemon.wick({"rotate"}).status, 0);
  expect_only_the_lock({daemon.profiles()});
  EXPECT_GE(daemon.stored().only(in_process(pids["backend"])).total("blocked", with("parked", "no")),
            kSecond);
  database.signal(SIGUSR1);
  EXPECT_EQ(database.wait().status, 0);
}

}  // namespace
}  // namespace wick::test
