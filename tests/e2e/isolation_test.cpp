// CPUs that the host has set aside. The programs under test see a /sys in which CPU 1 is isolated.
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>

#include <filesystem>
#include <future>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

class Isolation : public testing::Test {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    if (run({"taskset", "-c", "0", "taskset", "-c", "1", "true"}).status != 0)
      GTEST_SKIP() << "needs CPUs 0 and 1";
  }

  // On a thread with mounts of its own.
  static void with_cpu_1_isolated(const std::function<void()>& body) {
    const TempDir folder;
    const std::string list = folder.write("isolated", "1\n");
    std::async(std::launch::async, [&] {
      ASSERT_EQ(::unshare(CLONE_NEWNS), 0);
      ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
      ASSERT_EQ(::mount(list.c_str(), "/sys/devices/system/cpu/isolated", nullptr, MS_BIND, nullptr), 0);
      body();
    }).get();
  }

  static Words load_on(const std::string& cpu) { return {"taskset", "-c", cpu, workload("split"), "300"}; }
};

// The share of a load's CPU time that the daemon has recorded, and the page faults.
std::pair<double, double> recorded_of(const Daemon& daemon, Parent& parent, const Words& command) {
  const Parent::Child load = parent.run(command);
  const auto is_load = [&](const NamedSample& s) {
    return in_process(load.pid)(s) && s.label("comm") == "split";
  };
  const double truth = Recording{.outcome = load.outcome}.reported("cpu");
  const Recording recording = daemon.query();
  EXPECT_FALSE(recording.lost.contains("counter_reads"));
  return {recording.total("cpu", is_load) / truth, recording.total("page_faults", is_load)};
}

TEST_F(Isolation, TheDaemonLeavesAnIsolatedCpuAloneUntilItIsListed) {
  with_cpu_1_isolated([] {
    Parent parent;
    const std::string sampling =
        only(parent) + "sampling: {frequency: 999, adaptive: false, counters: [page-faults]";
    Daemon daemon(sampling + "}\n");
    EXPECT_THAT(recorded_of(daemon, parent, load_on("1")), testing::Pair(0, 0));
    EXPECT_NEAR(recorded_of(daemon, parent, load_on("0")).first, 1, 0.25);
    for (const auto& thread :
         fs::directory_iterator("/proc/" + std::to_string(daemon.process().pid()) + "/task")) {
      cpu_set_t allowed{};
      ::sched_getaffinity(std::stoi(thread.path().filename()), sizeof(allowed), &allowed);
      EXPECT_FALSE(CPU_ISSET(1, &allowed)) << thread;
    }
    EXPECT_THAT(daemon.wick({"status"}).out, HasSubstr("nothing is recorded on 1 (isolated"));
    EXPECT_EQ(daemon.json({"status"})["cpus"]["left_alone"], nlohmann::json::array({1}));
    EXPECT_THAT(daemon.wick({"top"}).out, HasSubstr(" unsampled_cpu_seconds="));

    daemon.write_config(sampling + ", cpus: 1}\n");
    ASSERT_EQ(daemon.wick({"reload"}).status, 0);
    EXPECT_THAT(recorded_of(daemon, parent, load_on("1")),
                testing::Pair(testing::DoubleNear(1, 0.25), testing::Gt(0)));
    EXPECT_THAT(recorded_of(daemon, parent, load_on("0")), testing::Pair(0, 0));
    EXPECT_EQ(daemon.json({"status"})["lost"]["cpu_hotplug"], 0);

    daemon.write_config(sampling + ", cpus: 8000}\n");
    EXPECT_THAT(daemon.wick({"reload"}).err, HasSubstr("none of the CPUs to sample is online"));
    EXPECT_EQ(daemon.json({"status"})["cpus"]["sampled"], nlohmann::json::array({1}));
  });
}

TEST_F(Isolation, RecordFollowsItsCommandToAnIsolatedCpuAndOnlyThen) {
  with_cpu_1_isolated([] {
    const Words on_cpu_0{"taskset", "-c", "0"};
    // Wick is held to CPU 0, where others may keep it waiting for longer than the load takes.
    const std::string script = until_wick_says("also sampling") + "; $0 300; exit";
    const Recording moved = record({"taskset", "-c", "1", "sh", "-c", script, workload("split")},
                                   {"-F", "4000", "--no-off-cpu"}, on_cpu_0);
    EXPECT_NEAR(moved.total("cpu", with("comm", "split")) / moved.reported("cpu"), 1, 0.3);
    EXPECT_THAT(moved.outcome.err, HasSubstr("also sampling the isolated CPU 1"));
    const Recording stayed = record({"true"}, {}, on_cpu_0);
    EXPECT_THAT(stayed.outcome.err, AllOf(HasSubstr("wrote"), testing::Not(HasSubstr("isolated"))));
    EXPECT_FALSE(stayed.lost.contains("unsampled_cpu_seconds"));
  });
}

TEST_F(Isolation, TheBudgetDoesNotPatchTheKernelAgain) {
  with_cpu_1_isolated([] {
    const Process load(lasting_split());
    const Process sleeper({"sleep", "1000"});
    Daemon daemon(only({load.pid(), sleeper.pid()}) + "budget: {cpu: 0.001%}\n");
    const std::set<std::string> hooks = daemon.hooks();
    ASSERT_TRUE(eventually([&] { return daemon.json({"status"})["tracks_switches"] == false; }));
    const auto slept = [&] { return daemon.query().total("blocked", in_process(sleeper.pid())); };
    const double before = slept();
    ASSERT_TRUE(eventually([&] { return slept() > before; }));
    EXPECT_EQ(daemon.hooks(), hooks);
    ASSERT_EQ(daemon.wick({"pause"}).status, 0);
    // The scheduler's three, and the two for page faults.
    EXPECT_TRUE(eventually([&] { return daemon.hooks().size() == hooks.size() - 5; }));
  });
}

}  // namespace
}  // namespace wick::test
