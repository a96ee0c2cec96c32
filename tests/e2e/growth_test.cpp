// Sizes, growth and deaths under a default daemon, against /proc and the known leak.
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

constexpr double kMebibyte = 1 << 20;

double resident_size(pid_t pid) {
  double kibibytes = 0;
  const std::string status = read_file("/proc/" + std::to_string(pid) + "/status", 1 << 16).value();
  EXPECT_TRUE(RE2::PartialMatch(status, R"(VmRSS:\s+(\d+))", &kibibytes));
  return 1024 * kibibytes;
}

void expect_size_as_in_proc(const Daemon& daemon, pid_t pid) {
  EXPECT_TRUE(eventually([&] {
    const double size = daemon.json({"top", "--metric", "rss"})["total"];
    return std::abs(measured("rss / proc", size / resident_size(pid)) - 1) < 0.05;
  }));
}

// What `churn` frees goes back to the kernel.
void expect_leak_alone(const Words& program) {
  constexpr double kLeaked = 160 * kMebibyte;
  const Held load(program + Words{"160"});
  const Daemon daemon(only(load));
  load.release();
  ASSERT_TRUE(eventually([&] { return load.out().starts_with("done"); })) << load.err();
  Recording recording;
  ASSERT_TRUE(eventually([&] { return (recording = daemon.query()).total("rss_growth") > 0.9 * kLeaked; }));
  const double kept = recording.total_in("rss_growth", "keep");
  EXPECT_GT(measured("keep / leaked", kept / kLeaked), 0.7)
      << recording.others([](const NamedSample& s) { return s.has("keep"); }, "rss_growth");
  EXPECT_LT(measured("churn / keep", recording.total_in("rss_growth", "churn") / kept), 0.3);
  expect_size_as_in_proc(daemon, load.pid());
}

// The allocator keeps it, so `churn` has the faults. On a busy machine it can take a few rounds to see that.
void expect_leak_first(const Words& program) {
#ifdef __aarch64__
  GTEST_SKIP() << "Wick sets watchpoints only on x86-64";
#endif
  const Held load(program + Words{"2400"});
  const Daemon daemon(only(load));
  load.release();
  double kept = 0;
  double churned = 0;
  ASSERT_TRUE(eventually([&] {
    const Recording recording = daemon.query();
    kept = recording.total_in("rss_growth", "keep");
    churned = recording.total_in("rss_growth", "churn");
    return kept > 100 * kMebibyte && kept > churned;
  })) << kept
      << " against " << churned;
  measured("churn / keep", churned / kept);
  load.signal(SIGSTOP);
  expect_size_as_in_proc(daemon, load.pid());
}

TEST(PortableGrowth, ALeakComesBeforeFiveTimesAsMuchThatIsFreed) {
  WICK_NEEDS_ROOT();
  expect_leak_alone({workload("leaks"), "mapped"});
}

TEST(Growth, InAHeapThatUsesTheFreedMemoryAgain) {
  WICK_NEEDS_ROOT();
  expect_leak_first({workload("leaks"), "heap"});
}

TEST(Growth, InHugePages) {
  WICK_NEEDS_ROOT();
  expect_leak_alone({workload("leaks"), "huge"});
}

TEST(Growth, InPython) {
  WICK_NEEDS_ROOT();
  expect_leak_first({"/usr/bin/python3", source_path("tests/programs/leaks.py")});
}

TEST(Growth, InNodeJs) {
  WICK_NEEDS_ROOT();
  expect_leak_first({"node", source_path("tests/programs/leaks.js")});
}

// Below the test's own where memory is a v1 controller, and else at the top, which alone may have processes
// too.
class LimitedCgroup {
 public:
  LimitedCgroup(pid_t pid, int64_t bytes) {
    std::string own;
    const bool is_v1 =
        RE2::PartialMatch(read_file("/proc/self/cgroup", 1 << 16).value(), ":memory:(.*)", &own);
    if (!is_v1) std::ofstream("/sys/fs/cgroup/cgroup.subtree_control") << "+memory";
    path_ = (is_v1 ? "/sys/fs/cgroup/memory" + own : "/sys/fs/cgroup") + "/" + own_name();
    std::filesystem::create_directory(path_);
    std::ofstream(path_ + (is_v1 ? "/memory.limit_in_bytes" : "/memory.max")) << bytes;
    std::ofstream(path_ + (is_v1 ? "/memory.swappiness" : "/memory.swap.max")) << 0;
    std::ofstream(path_ + "/cgroup.procs") << pid;
  }
  LimitedCgroup(const LimitedCgroup&) = delete;
  LimitedCgroup& operator=(const LimitedCgroup&) = delete;
  ~LimitedCgroup() { ::rmdir(path_.c_str()); }

 private:
  std::string path_;
};

TEST(PortableDeaths, AnOomKillHasItsLimitItsSizeAndItsLeak) {
  WICK_NEEDS_ROOT();
  constexpr int64_t kLimit = int64_t{128} << 20;
  Held load({workload("leaks"), "mapped", "200"});
  const pid_t pid = load.pid();
  const LimitedCgroup cgroup(pid, kLimit);
  const Daemon daemon(only(load));
  load.release();
  ASSERT_TRUE(eventually([&] { return !load.out().empty() || resident_size(pid) > 64 * kMebibyte; }));
  EXPECT_NEAR(daemon.json({"processes", "--all"})["processes"][0]["memory_limit"].get<double>(), kLimit, 1);
  ASSERT_EQ(load.wait().status, 128 + SIGKILL);

  const json victim = daemon.json({"processes"})["processes"].at(0);
  EXPECT_EQ(victim["pid"], pid);
  EXPECT_EQ(victim["oom"], true);
  EXPECT_EQ(victim["signal"], SIGKILL);
  EXPECT_EQ(victim["memory_limit"], kLimit);
  EXPECT_NEAR(measured("size / limit", victim["last_rss"].get<double>() / kLimit), 1, 0.05);
  const json finding = daemon.json({"explain"})["findings"].at(0);
  EXPECT_EQ(finding["kind"], "killed");
  EXPECT_THAT(finding["summary"], HasSubstr(" leaks.c:"));
  EXPECT_THAT(finding["frames"], testing::Contains("keep"));
  EXPECT_TRUE(eventually([&] { return daemon.json({"keep", "--list"})["triggered"].size() == 1; }));
}

TEST(PortableDeaths, CodesAndSignalsAreListedAndAStormIsSummedUp) {
  WICK_NEEDS_ROOT();
  Parent parent;
  const Daemon daemon(only(parent));
  const pid_t failed = parent.run({"sh", "-c", "exit 3"}).pid;
  const pid_t killed = parent.run({"sh", "-c", "kill -TERM $$"}).pid;
  parent.run({"sh", "-c", "for i in $(seq 300); do $0 faults 1; done", workload("leaks")});
  // One whose exit is in a sum counts as running until the sizes are next read.
  json answer;
  ASSERT_TRUE(eventually([&] {
    answer = daemon.json({"processes"});
    return std::ranges::none_of(answer["processes"], [](const json& one) {
      return one["comm"] == "leaks" && one["running"] == true;
    });
  }));
  std::map<pid_t, json> listed;
  for (const json& process : answer["processes"]) listed[process["pid"]] = process;
  EXPECT_LT(listed.size(), 30U);
  EXPECT_EQ(listed[failed]["exit_code"], 3);
  EXPECT_EQ(listed[failed]["ppid"], parent.pid());
  EXPECT_EQ(listed[killed]["signal"], SIGTERM);
  EXPECT_EQ(listed[killed]["sender"]["pid"], killed);
  int64_t runs = std::ranges::count_if(listed, [](auto& one) { return one.second["comm"] == "leaks"; });
  for (const json& storm : answer["storms"])
    runs += storm["comm"] == "leaks" ? storm["exits"].get<int64_t>() : 0;
  EXPECT_EQ(runs, 300);
}

}  // namespace
}  // namespace wick::test
