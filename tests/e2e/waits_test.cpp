// Off-CPU time against the workload's own clocks.
#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

// The daemon's defaults, which are ten times as coarse as those of `wick record`.
const Words kDefaults = {"--threshold", "10ms", "-F", "99"};

Recording::Filter in(const std::string& function, const std::string& key, const std::string& value) {
  return [=](const NamedSample& s) { return s.is_whole() && s.has(function) && s.label(key) == value; };
}

// The estimates of short waits and of CPU time each lag the truth by up to a few thresholds or periods.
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
  const std::string file = std::getenv("WICK_DISK") != nullptr ? "/var/tmp/disk_writer"
                                                               : build_path("tests/" + own_name() + ".tmp");
  const Recording recording = record({workload("waits"), "mixed", "6000", file}, kDefaults);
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
  const Recording recording = record({workload("waits"), "rivals", "1500"});
  expect_lifetime_accounted_for(recording, "rival_1");
  expect_lifetime_accounted_for(recording, "rival_2");
  // At any moment one of them waits, and both do while a third has the CPU.
  EXPECT_GT(measured("waited", recording.total("runqueue") / recording.reported("rival_1")), 0.9);
  EXPECT_EQ(recording.total("runqueue", with("wait", "throttled")), 0);
  EXPECT_LT(recording.total_in("blocked", "rival"), 0.05e9);
}

TEST(Waits, AWorkerThreadOfIoUringHasItsWaits) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Recording recording = record({workload("uring"), folder / "fifo"}, kDefaults);
  if (recording.reported("allowed") == 0) GTEST_SKIP() << "this machine allows no io_uring";
  const auto is_worker = [](const NamedSample& s) { return s.label("tid") != s.label("pid"); };
  EXPECT_GT(recording.total("blocked", is_worker) + recording.total("runqueue", is_worker), 0.45e9);
}

TEST(Waits, APreemptedThreadNamesWhoTookItsCpu) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("waits"), "intrusions"}, kDefaults);
  if (recording.reported("is_real_time") == 0) GTEST_SKIP() << "this machine allows no real-time thread";
  const double waited = recording.total_in("runqueue", "wake_the_intruder");
  EXPECT_GE(waited, 10 * 20e6);
  // A wait names one process, which can be another that had the CPU for a part of it.
  const double by_chance = 2 * 20e6 + 5 * std::sqrt(20e6 * std::abs(waited - 10 * 20e6));
  EXPECT_GE(recording.total("runqueue", in("wake_the_intruder", "preempted_by", "waits")),
            10 * 20e6 - by_chance);
  EXPECT_LE(waited, recording.reported("victim") - 10 * 20e6);  // Less its sleeps.
}

TEST(Waits, RareStallsAmongManyShortWaitsAllAppear) {
  WICK_NEEDS_ROOT();
  // At 99 Hz the thread's CPU time can lag by more than the margin of so short a life.
  const Recording recording = record({workload("waits"), "stalls"}, {"--threshold", "10ms", "-F", "999"});
  const auto off_cpu = [&](const std::string& function) {
    const auto there = [&](const NamedSample& s) {
      return s.is_whole() && s.has_chain("staller;" + function);
    };
    return recording.total("blocked", there) + recording.total("runqueue", there);
  };
  expect_lifetime_accounted_for(recording, "staller");
  const double stalled = recording.total(
      "blocked", [](const NamedSample& s) { return s.is_whole() && s.has_chain("staller;stall"); });
  EXPECT_GE(stalled, 0.95 * 0.3e9);
  EXPECT_LE(measured("stalls / truth", stalled / recording.reported("stalls")), 1.05);
  EXPECT_NEAR(measured("short waits / truth", off_cpu("short_wait") / recording.reported("short_waits")), 1,
              0.05);
}

TEST(PortableWaits, AMutexWaitShowsUnderTheFunctionThatReleasedIt) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("waits"), "handover"}, kDefaults);
  const double blocked = recording.total("blocked", in("wait_for_the_mutex", "wait", "lock"));
  // At least as long as the mutex was held, and at most as long as the calls took.
  EXPECT_GE(blocked, 0.99 * 20 * 50e6);
  EXPECT_LE(measured("waiter / truth", blocked / recording.reported("waited")), 1);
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

// A new cgroup that may use less of a CPU than even a busy machine would give it, in whichever hierarchy has
// the controller. Empty if none has. An emulated machine needs a fifth to start a program.
std::string limited_cgroup() {
  const std::string name = "/wick-test-" + std::to_string(::getpid());
  for (const auto& [mount, file] :
       {std::pair("/sys/fs/cgroup", "/cpu.max"), {"/sys/fs/cgroup/cpu", "/cpu.cfs_quota_us"}}) {
    std::error_code ignored;
    if (!std::filesystem::exists(std::string(mount) + "/cgroup.procs")) continue;
    std::filesystem::create_directory(mount + name, ignored);
    if (std::filesystem::exists(mount + name + file) && std::ofstream(mount + name + file)
                                                            << (is_in_vm() ? 20000 : 4000))
      return mount + name;
    std::filesystem::remove(mount + name, ignored);
  }
  return {};
}

TEST(PortableWaits, ACgroupsLimitShowsAsThrottling) {
  WICK_NEEDS_ROOT();
  const std::string cgroup = limited_cgroup();
  if (cgroup.empty()) GTEST_SKIP() << "no cgroup hierarchy has the cpu controller enabled";
  const Recording recording = record({"/bin/sh", "-c", "echo $$ >$1/cgroup.procs && exec $0 rivals $2",
                                      workload("waits"), cgroup, portable_ms(2000)},
                                     {"-F", "99"});
  std::filesystem::remove(cgroup);
  for (const char* thread : {"rival_1", "rival_2"}) {
    const double queued = recording.total("runqueue", in("rival", "thread", thread));
    EXPECT_GT(queued / recording.reported(thread), 0.7);
  }
  // The rest is spent running, or waiting for each other and for other processes.
  const double lifetimes = recording.reported("rival_1") + recording.reported("rival_2");
  EXPECT_GT(measured("throttled", recording.total("runqueue", with("wait", "throttled")) / lifetimes), 0.55);
}

TEST(Waits, CanBeTurnedOff) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("split"), "100"}, {"--no-off-cpu"});
  ASSERT_FALSE(recording.samples.empty());
  EXPECT_FALSE(recording.samples[0].values.contains("blocked"));
}

}  // namespace
}  // namespace wick::test
