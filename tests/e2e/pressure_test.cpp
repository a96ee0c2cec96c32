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
#include <set>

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
  const Process sleeper({"sleep", "1000"});
  Daemon daemon(only(sleeper));
  daemon.stop();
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
  Held load({workload("split"), "100"});
  Daemon daemon(only(load));
  load.run();
  // So that they are all there when it looks. Together they weigh as much as three other processes.
  daemon.process().signal(SIGSTOP);
  std::list<Process> tops;
  while (tops.size() < 200)
    tops.emplace_back(Words{"nice", "-19", wick_program(), "--socket", daemon.socket(), "top"});
  daemon.process().signal(SIGCONT);
  for (Process& top : tops) {
    const Outcome outcome = top.wait();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
}

// Each limit makes a later step of the reload fail. It needs more descriptors for the hooks than for the
// targets.
TEST(Pressure, AReloadThatFailsAtAnyStepChangesNothing) {
  WICK_NEEDS_ROOT();
  const Process old_target(lasting_split());
  const Process new_target({"sleep", "1000"});
  const auto config = [](const Process& target, bool waits) {
    return only(target) + fmt::format("off_cpu: {{enabled: {}}}\n", waits) + kFast;
  };
  Daemon daemon(config(old_target, false));
  daemon.write_config(config(new_target, true));
  const auto samples = [&] {
    std::ignore = daemon.wick({"rotate"});
    return daemon.json({"status"})["samples"].get<int64_t>();
  };
  // With so few it keeps no sampled file open, whose closing would make room for the reload.
  const rlim_t few = 256 + ::sysconf(_SC_NPROCESSORS_CONF);
  limit_descriptors(daemon, few);
  ASSERT_TRUE(eventually([&] { return samples() > 0; }));
  int spare = 2;
  for (;; ++spare) {
    ASSERT_LT(spare, 30);
    limit_descriptors(daemon, limit_that_leaves(daemon, spare));
    const Outcome reload = daemon.wick({"reload"});
    limit_descriptors(daemon, few);
    if (reload.status == 0) break;
    ASSERT_EQ(daemon.json({"status"})["features"]["off_cpu"], "off") << reload.err;
    const int64_t before = samples();
    ASSERT_TRUE(eventually([&] { return samples() > before; })) << reload.err;
  }
  EXPECT_GT(spare, 2);
  EXPECT_EQ(daemon.json({"status"})["targets"]["pids"][0], new_target.pid());
}

TEST(Pressure, MoreProgramsThanDescriptorsAreAllNamedAndStored) {
  WICK_NEEDS_ROOT();
  constexpr int kPrograms = 150;
  const TempDir folder;
  for (int i = 0; i < kPrograms; ++i) fs::copy(workload("short_lived"), folder / std::to_string(i));
  const Recording recording =
      record({"sh", "-c", "for program in " + folder.path() + "/*; do $program; done"}, {"-F", "999"},
             {"prlimit", "--nofile=300"});
  ASSERT_EQ(recording.outcome.status, 0) << recording.outcome.err;
  std::set<std::string> named;
  for (const NamedSample& sample : recording.samples) {
    if (sample.has("brief_work") && sample.is_whole()) named.insert(sample.label("exe"));
  }
  EXPECT_GE(named.size(), kPrograms * 9 / 10);
  EXPECT_FALSE(recording.lost.contains("names"));
}

TEST(Pressure, ALackOfDescriptorsStopsNoTimer) {
  WICK_NEEDS_ROOT();
  Daemon daemon(own_processes());
  limit_descriptors(daemon, 3);
  ::sleep(2);
  limit_descriptors(daemon, 1024);
  ::sleep(1);
  ASSERT_EQ(daemon.wick({"rotate"}).status, 0);
  EXPECT_EQ(daemon.stored().lost["cpu_hotplug"], 0);
}

TEST(Pressure, ALackOfDescriptorsIsNotBlamedOnACapability) {
  WICK_NEEDS_ROOT();
  Daemon daemon(own_processes());
  ASSERT_EQ(daemon.wick({"rotate"}).status, 0);
  // The connection takes the last one, unless the daemon has closed another meanwhile.
  EXPECT_TRUE(eventually([&] {
    limit_descriptors(daemon, limit_that_leaves(daemon, 1));
    const std::string status = daemon.wick({"status"}).out;
    EXPECT_THAT(status, Not(HasSubstr("CAP_")));
    return HasFailure() || status.find("Too many open files") != std::string::npos;
  }));
}

}  // namespace
}  // namespace wick::test
