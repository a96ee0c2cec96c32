// The daemon with a disk that fills, a busy CPU, few descriptors and many clients.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <list>
#include <nlohmann/json.hpp>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

void limit_descriptors(Daemon& daemon, rlim_t most) {
  rlimit limit{};
  ASSERT_EQ(::prlimit(daemon.process().pid(), RLIMIT_NOFILE, nullptr, &limit), 0);
  limit.rlim_cur = most;
  ASSERT_EQ(::prlimit(daemon.process().pid(), RLIMIT_NOFILE, &limit, nullptr), 0);
}

// The limit at which the daemon can open `spare` more.
rlim_t limit_that_leaves(Daemon& daemon, int spare) {
  for (rlim_t fd = 0;; ++fd) {
    if (!fs::is_symlink(fmt::format("/proc/{}/fd/{}", daemon.process().pid(), fd)) && spare-- == 0) return fd;
  }
}

TEST(Pressure, WhenAnotherProgramFillsTheDiskTheHistoryStaysAndHealthSaysSo) {
  WICK_NEEDS_ROOT();
  ASSERT_EQ(::unshare(CLONE_NEWNS), 0);
  ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  Daemon daemon(own_processes());
  daemon.process().signal(SIGTERM);
  daemon.process().wait();
  ASSERT_EQ(::mount("tmpfs", daemon.directory().c_str(), "tmpfs", 0, "size=20m"), 0);
  daemon.start();
  for (int i = 0; i < 3; ++i) ASSERT_EQ(daemon.wick({"rotate"}).status, 0);
  const Words history = daemon.stored_files();

  const std::string filler = daemon.directory() + "/filler";
  std::ofstream(filler) << std::string(fs::space(daemon.directory()).available - (500 << 10), 'x');
  for (int i = 0; i < 3; ++i) ASSERT_EQ(daemon.wick({"rotate"}).status, 0);
  const auto findings = [&] { return daemon.json({"status"})["findings"].dump(); };
  EXPECT_TRUE(eventually([&] { return findings().find("disk space") != std::string::npos; }));
  EXPECT_EQ(daemon.json({"status"})["healthy"], false);
  EXPECT_THAT(daemon.stored_files(), testing::IsSupersetOf(history));
  EXPECT_EQ(daemon.stored_files().size(), 6);

  fs::remove(filler);
  EXPECT_TRUE(eventually([&] { return findings().find("disk space") == std::string::npos; }));
  ::umount2(daemon.directory().c_str(), MNT_DETACH);
}

// At the lowest priority, a thread gets a hundredth of a CPU that has two other jobs.
TEST(Pressure, NoThreadOfTheDaemonYieldsToABusyCpu) {
  WICK_NEEDS_ROOT();
  Daemon daemon(own_processes());
  ASSERT_EQ(daemon.wick({"rotate"}).status, 0);
  ASSERT_TRUE(eventually([&] { return daemon.json({"status"})["storage"]["stored_bytes"] > 0; }));
  const int own = ::getpriority(PRIO_PROCESS, 0);
  for (const auto& thread : fs::directory_iterator(fmt::format("/proc/{}/task", daemon.process().pid())))
    EXPECT_LE(::getpriority(PRIO_PROCESS, std::stoi(thread.path().filename())), own);
}

TEST(Pressure, TwoHundredQueriesAtOnceAreAllAnswered) {
  WICK_NEEDS_ROOT();
  const Process load({workload("split"), "300"});
  Daemon daemon(fmt::format("targets: {{pids: [{}]}}\n", load.pid()));
  // So that they are all there when it looks.
  daemon.process().signal(SIGSTOP);
  std::list<Process> tops;
  while (tops.size() < 200) tops.emplace_back(Words{wick_program(), "--socket", daemon.socket(), "top"});
  daemon.process().signal(SIGCONT);
  for (Process& top : tops) {
    const Outcome outcome = top.wait();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
}

TEST(Pressure, ALackOfDescriptorsIsNotBlamedOnACapability) {
  WICK_NEEDS_ROOT();
  Daemon daemon(own_processes());
  daemon.process().signal(SIGSTOP);
  limit_descriptors(daemon, limit_that_leaves(daemon, 1));
  Process status({wick_program(), "--socket", daemon.socket(), "status"});
  daemon.process().signal(SIGCONT);
  EXPECT_THAT(status.wait().out, testing::AllOf(HasSubstr("health"), Not(HasSubstr("CAP_"))));
}

}  // namespace
}  // namespace wick::test
