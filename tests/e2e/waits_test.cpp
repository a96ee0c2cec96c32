// Off-CPU time against the workload's own clocks.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

// The daemon's defaults, which are ten times as coarse as those of `wick record`.
const Words kDefaults = {"--threshold", "10ms", "-F", "99"};

Recording::Filter with(const std::string& key, const std::string& value) {
  return [=](const NamedSample& sample) { return sample.label(key) == value; };
}

Recording::Filter in(const std::string& function, const std::string& key, const std::string& value) {
  return [=](const NamedSample& s) { return s.is_whole() && s.has(function) && s.label(key) == value; };
}

void expect_lifetime_accounted_for(const Recording& recording, const std::string& thread) {
  std::string tid;  // A thread has its parent's name at first.
  for (const NamedSample& sample : recording.samples) {
    if (sample.label("thread") == thread) tid = sample.label("tid");
  }
  double total = 0;
  for (const char* column : {"cpu", "runqueue", "blocked"})
    total += recording.total(column, with("tid", tid));
  EXPECT_NEAR(measured(thread + " / lifetime", total / recording.reported(thread)), 1, 0.03);
}

TEST(Waits, EveryThreadsTimeAddsUpToItsLifetime) {
  WICK_NEEDS_ROOT();
  // /tmp may not be on a disk.
  const std::string file =
      std::getenv("WICK_DISK") != nullptr ? "/var/tmp/disk_writer" : build_path("tests/disk_writer.tmp");
  const Recording recording = record({workload("waits"), "mixed", file}, kDefaults);
  std::filesystem::remove(file);
  for (const char* thread :
       {"sleeper", "locker_1", "locker_2", "disk_writer", "sender", "receiver", "migrant"}) {
    expect_lifetime_accounted_for(recording, thread);
  }
  for (const auto& [function, wait] :
       {std::pair("disk_writer", "disk"), {"receiver", "network"}, {"sleeper", "sleep"}}) {
    EXPECT_GT(recording.total("blocked", in(function, "wait", wait)),
              0.9 * recording.total_in("blocked", function))
        << wait;
  }
  EXPECT_GE(
      measured("whole", recording.total("blocked", &NamedSample::is_whole) / recording.total("blocked")),
      0.995);
}

TEST(Waits, TwoThreadsOnOneCpuEachWaitWhileTheOtherRuns) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("waits"), "rivals"}, kDefaults);
  expect_lifetime_accounted_for(recording, "rival_1");
  expect_lifetime_accounted_for(recording, "rival_2");
  // Each waits for the other for half of its life. What a hypervisor steals comes on top, under another
  // label. On a machine with one CPU, Wick is a third rival.
  const auto waited_for = [&](const std::string& process) {
    return recording.total("runqueue", in("rival", "preempted_by", process));
  };
  const double for_wick =
      std::thread::hardware_concurrency() == 1 ? waited_for("wick") + waited_for("wick-worker") : 0;
  EXPECT_NEAR(
      measured("waited for the other", waited_for("waits") / (recording.reported("rival_1") - for_wick)), 1,
      0.2);
  EXPECT_LT(recording.total_in("blocked", "rival"), 0.05e9);
}

TEST(Waits, RareStallsAmongManyShortWaitsAllAppear) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("waits"), "stalls"}, kDefaults);
  const auto off_cpu = [&](const std::string& function) {
    const auto there = [&](const NamedSample& s) {
      return s.is_whole() && s.has_chain("staller;" + function);
    };
    return recording.total("blocked", there) + recording.total("runqueue", there);
  };
  expect_lifetime_accounted_for(recording, "staller");
  EXPECT_NEAR(measured("stalls / truth", off_cpu("stall") / recording.reported("stalls")), 1, 0.05);
  EXPECT_GE(recording.total_in("blocked", "stall"), 0.95 * 0.3e9);
  EXPECT_NEAR(measured("short waits / truth", off_cpu("short_wait") / recording.reported("short_waits")), 1,
              0.05);
}

TEST(PortableWaits, AMutexWaitShowsUnderTheFunctionThatReleasedIt) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("waits"), "handover"}, kDefaults);
  const double blocked = recording.total("blocked", in("wait_for_the_mutex", "wait", "lock"));
  const double queued = recording.total_in("runqueue", "wait_for_the_mutex");
  EXPECT_NEAR(measured("waiter / truth", (blocked + queued) / recording.reported("waited")), 1, 0.05);
  EXPECT_EQ(recording.total("blocked", in("wait_for_the_mutex", "waker", "waits")), blocked);
  EXPECT_EQ(recording.total("wakeup", in("release_the_mutex", "thread", "holder")), blocked);
}

TEST(PortableWaits, EachKindOfWaitHasItsReasonAndItsWaker) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("waits"), "reasons"}, {"-F", "99"});
  for (const std::string reason : {"sleep", "poll", "child", "pipe", "network"}) {
    EXPECT_GT(recording.total("blocked", in("in_" + reason, "wait", reason)), 0.07e9) << reason;
    const std::string waker = reason == "sleep" || reason == "poll" ? "irq:timer" : "child";
    EXPECT_GT(recording.total("blocked", in("in_" + reason, "waker", waker)), 0.07e9) << reason;
  }
  const auto by_timer = [](const NamedSample& s) {
    return s.label("comm") == "irq:timer" && s.chain() == ";" && s.has("hrtimer_wakeup");
  };
  EXPECT_GT(recording.total("wakeup", by_timer), 0.45e9);
  for (const NamedSample& sample : recording.samples) {
    if (sample.values.at("blocked") + sample.values.at("wakeup") == 0) continue;
    for (const NamedFrame& frame : sample.frames)
      EXPECT_THAT(frame.function, testing::Not(testing::HasSubstr("bpf_")));
  }
}

// A new cgroup that may use a fifth of a CPU, in whichever hierarchy has the controller. Empty if none has.
std::string limited_cgroup() {
  const std::string name = "/wick-test-" + std::to_string(::getpid());
  for (const auto& [mount, file] :
       {std::pair("/sys/fs/cgroup", "/cpu.max"), {"/sys/fs/cgroup/cpu", "/cpu.cfs_quota_us"}}) {
    std::error_code ignored;
    if (!std::filesystem::exists(std::string(mount) + "/cgroup.procs")) continue;
    std::filesystem::create_directory(mount + name, ignored);
    if (std::filesystem::exists(mount + name + file) && std::ofstream(mount + name + file) << "20000")
      return mount + name;
    std::filesystem::remove(mount + name, ignored);
  }
  return {};
}

TEST(PortableWaits, ACgroupsLimitShowsAsThrottling) {
  WICK_NEEDS_ROOT();
  const std::string cgroup = limited_cgroup();
  if (cgroup.empty()) GTEST_SKIP() << "no cgroup hierarchy has the cpu controller enabled";
  const Recording recording =
      record({"/bin/sh", "-c", "echo $$ >$1/cgroup.procs && exec $0 rivals", workload("waits"), cgroup},
             {"-F", "99"});
  std::filesystem::remove(cgroup);
  for (const char* thread : {"rival_1", "rival_2"}) {
    const double queued = recording.total("runqueue", in("rival", "thread", thread));
    EXPECT_GT(queued / recording.reported(thread), 0.7);
  }
  // A hypervisor can stretch the fifth in which the threads run.
  const double lifetimes = recording.reported("rival_1") + recording.reported("rival_2");
  EXPECT_NEAR(measured("throttled", recording.total("runqueue", with("wait", "throttled")) / lifetimes), 0.75,
              0.2);
}

TEST(Waits, CanBeTurnedOff) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("split"), "100"}, {"--no-off-cpu"});
  ASSERT_FALSE(recording.samples.empty());
  EXPECT_FALSE(recording.samples[0].values.contains("blocked"));
}

}  // namespace
}  // namespace wick::test
