// wickd from start to stop.
#include "tests/e2e/daemon.h"

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

namespace wick::test {
namespace {

using testing::HasSubstr;

const std::string kFast = "sampling: {frequency: 999, adaptive: false}\n";

bool is_split(const NamedSample& sample) { return sample.label("comm") == "split"; }

double run_split(int milliseconds) {
  return Recording{.outcome = run({workload("split"), std::to_string(milliseconds)})}.reported("cpu");
}

TEST(PortableDaemon, AnswersWithNamedStacksAndStoresThemWhenStopped) {
  WICK_NEEDS_ROOT();
  Daemon daemon(own_processes() + kNotAdaptive + "labels: {env: test}\n");
  run_split(1500);
  const auto in_half = [](const NamedSample& s) {
    return s.is_whole() && s.has_chain("main;half") && s.label("env") == "test";
  };
  const double answered = daemon.query().total("samples", in_half);
  EXPECT_GT(answered, 30);
  EXPECT_THAT(daemon.wick({"top", "-n", "0"}).out, HasSubstr("half"));

  daemon.process().signal(SIGTERM);
  EXPECT_EQ(daemon.process().wait().status, 0);
  EXPECT_EQ(daemon.stored().total("samples", in_half), answered);
}

TEST(Daemon, AQueryIncludesTheLastSecond) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes() + kFast);
  const double cpu = run_split(400);
  EXPECT_NEAR(measured("answered / CPU clock", daemon.query().total("cpu", is_split) / cpu), 1, 0.05);
}

TEST(Daemon, RotatedFilesAddUpAndPprofReadsThem) {
  WICK_NEEDS_ROOT();
  Daemon daemon(own_processes() + kFast, "1s");
  const double cpu = run_split(3000);
  const double answered = daemon.query().total("cpu", is_split);
  EXPECT_GE(daemon.json({"list"})["profiles"].size(), 2U);
  daemon.process().signal(SIGTERM);
  daemon.process().wait();
  EXPECT_EQ(daemon.stored().total("cpu", is_split), answered);
  EXPECT_NEAR(answered / cpu, 1, 0.05);

  const auto pprof = [&](const Words& options) {
    const Outcome outcome =
        run(Words{"go", "tool", "pprof", "-symbolize=none"} + options + daemon.stored_files());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  };
  const nlohmann::json top = daemon.json({"top", daemon.profiles()});
  const std::string table = pprof({"-top", "-unit=ns"});
  EXPECT_THAT(table, HasSubstr(" of " + top["total"].dump() + "ns total"));
  EXPECT_THAT(table, testing::ContainsRegex(top["rows"][0]["self"].dump() + "ns [^\n]* " +
                                            top["rows"][0]["name"].get<std::string>()));
  EXPECT_THAT(pprof({"-tags"}), testing::AllOf(HasSubstr("comm:"), HasSubstr("split"), HasSubstr("pid:")));
  EXPECT_THAT(pprof({"-list=three_tenths"}), HasSubstr("burn(3 * tenth)"));
}

TEST(Daemon, RotateStoresTheOpenWindow) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes());
  run_split(300);
  const std::string name = daemon.json({"rotate"})["profile"]["name"];
  EXPECT_EQ(daemon.stored_files(), Words{daemon.profiles() + "/" + name});
  EXPECT_GT(daemon.stored().total_in("samples", "half"), 5);
}

TEST(Daemon, StatusCountsSamplesAndMostWalksEndInTheKernel) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes() + kFast);
  // The daemon is a target too, and the walks of its own start wait for tables. So does a query.
  run_split(100);
  ASSERT_EQ(daemon.query().outcome.status, 0);
  const double first_copies = daemon.json({"status"})["stack_copies"];
  EXPECT_GT(first_copies, 0);

  run_split(2000);
  const Recording recording = daemon.query();
  const nlohmann::json status = daemon.json({"status"});
  EXPECT_NEAR(status["samples"].get<double>() / recording.total("samples"), 1, 0.1);
  EXPECT_EQ(status["frequency"], 999);
  const double copies = status["stack_copies"].get<double>() - first_copies;
  EXPECT_LT(measured("walks that the daemon finished", copies / recording.total("samples", is_split)), 0.05);
  for (const char* part : {"daemon", "bpf"}) {
    EXPECT_GT(status["cpu_seconds"][part], 0);
    EXPECT_GT(status["memory_bytes"][part], 100'000);
  }
  EXPECT_THAT(daemon.wick({"status"}).out, HasSubstr("pid " + std::to_string(::getpid())));
}

TEST(Daemon, ReloadAppliesAGoodConfigAndKeepsTheOldOneAfterABadOne) {
  WICK_NEEDS_ROOT();
  Daemon daemon(own_processes());
  daemon.write_config(own_processes() + kFast);
  daemon.process().signal(SIGHUP);
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["frequency"] == 999; }));

  daemon.write_config(own_processes() + "sampling: {frequncy: 5}\n");
  const Outcome refused = daemon.wick({"reload"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("frequency"));

  // Ticks are skipped while tables are loaded, which a query waits for.
  run_split(100);
  ASSERT_EQ(daemon.query().outcome.status, 0);
  Process split({workload("split"), "500"});
  const auto is_load = in_process(split.pid());
  const double cpu = Recording{.outcome = split.wait()}.reported("cpu");
  const Recording recording = daemon.query();
  EXPECT_NEAR(recording.total("cpu", is_load) / cpu, 1, 0.05);
  EXPECT_NEAR(recording.total("samples", is_load) / (cpu / 1e6), 1, 0.05);
}

TEST(Daemon, LinesCanBeLeftOutAndComeBackAtAReload) {
  WICK_NEEDS_ROOT();
  const std::string config = own_processes() + kFast;
  Daemon daemon(config + "symbols: {lines: false}\n");
  const auto in_draw = [](const NamedSample& s) { return s.is_whole() && s.has("shapes::Circle::draw"); };
  const auto detailed = [&](const NamedSample& s) {
    return in_draw(s) && s.frames[0].inlined && s.frames[0].line != 0;
  };
  run({workload("inlined")});
  EXPECT_GT(daemon.query().total("samples", in_draw), 300);
  EXPECT_EQ(daemon.query().total("samples", detailed), 0);
  EXPECT_EQ(daemon.json({"status"})["reduced_files"], 0);

  daemon.write_config(config);
  EXPECT_EQ(daemon.wick({"reload"}).status, 0);
  EXPECT_EQ(daemon.wick({"rotate"}).status, 0);
  run({workload("inlined")});
  EXPECT_GT(daemon.query().total("samples", detailed), 300);
}

TEST(Daemon, ASecondOneOnTheSameFolderIsRefused) {
  WICK_NEEDS_ROOT();
  Daemon daemon(own_processes());
  const Outcome second = run({wickd_program(), "--config", daemon.config_file()});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr(std::to_string(daemon.process().pid())));
  EXPECT_EQ(daemon.wick({"status"}).status, 0);
}

TEST(PortableTargets, APidBringsItsPresentAndFutureDescendantsAndNobodyElse) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  // The inner shell is there before the daemon, and its child comes after.
  Process target({"/bin/sh", "-c", "(until [ -e $1 ]; do sleep 0.1; done; $0 500; true); true",
                  workload("split"), folder / "go"});
  const Daemon daemon("targets: {pids: [" + std::to_string(target.pid()) + "]}\n" + kNotAdaptive);
  folder.write("go", "");
  run({workload("frames"), "fork"});
  target.wait();
  const Recording recording = daemon.query();
  EXPECT_GT(recording.total_in("samples", "half"), 5);
  EXPECT_EQ(recording.total_in("samples", "work"), 0);
}

TEST(Targets, AddingAPidKeepsTheOrphansOfTheOthersAndStatusSaysWhenAllHaveExited) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const std::string script =
      "await() { until [ -e $1 ]; do sleep 0.05; done; }; await $1/fork; (await $1/work; $0 300) &";
  Process target({"/bin/sh", "-c", script, workload("split"), folder.path()});
  Process added({"sleep", "100"});
  const std::string pid = std::to_string(target.pid());
  const Daemon daemon("targets: {pids: [" + pid + "]}\n");
  folder.write("fork", "");
  target.wait();
  daemon.write_config("targets: {pids: [" + pid + ", " + std::to_string(added.pid()) + "]}\n");
  EXPECT_EQ(daemon.wick({"reload"}).status, 0);
  EXPECT_EQ(daemon.json({"status"})["features"]["cpu"], "on");
  folder.write("work", "");
  added.signal(SIGKILL);
  added.wait();
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["features"]["cpu"] != "on"; }));
  EXPECT_GT(daemon.query().total_in("samples", "half"), 5);
}

TEST(PortableTargets, AProcessHasExitedBeforeTheKernelFreesIt) {
  WICK_NEEDS_ROOT();
  Process target({"sleep", "100"});
  const Daemon daemon("targets: {pids: [" + std::to_string(target.pid()) + "]}\n");
  EXPECT_EQ(daemon.json({"status"})["features"]["cpu"], "on");
  target.signal(SIGKILL);  // Nobody waits for it.
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["features"]["cpu"] != "on"; }));
}

TEST(PortableTargets, AGlobPicksProcessesByName) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const std::string name = "w" + std::to_string(::getpid());
  std::filesystem::copy_file(workload("split"), folder / (name + "-a"));
  const Daemon daemon("targets: {comms: ['" + name + "-*']}\n" + kNotAdaptive);
  run({workload("frames"), "fork"});
  run({folder / (name + "-a"), "1500"});
  const Recording recording = daemon.query();
  EXPECT_GT(recording.total_in("samples", "half"), 30);
  EXPECT_EQ(recording.others([&](const NamedSample& s) { return s.label("comm") == name + "-a"; }), "");
}

TEST(Targets, AFullNameMatchesWhatLinuxLeavesOfIt) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const std::string name = "w" + std::to_string(::getpid()) + "-payment-gateway";
  std::filesystem::copy_file(workload("split"), folder / name);
  const Daemon daemon("targets: {comms: [" + name + "]}\n" + kNotAdaptive);
  run({folder / name, "300"});
  EXPECT_GT(daemon.json({"top", "--comm", name})["samples"], 0);
}

std::string cgroup2_mount() {
  std::ifstream mounts("/proc/self/mounts");
  for (std::string source, path, type, rest;
       mounts >> source >> path >> type && std::getline(mounts, rest);) {
    if (type == "cgroup2") return path;
  }
  return {};
}

TEST(PortableTargets, ACgroupIncludesThoseBelowItAndMayComeLater) {
  WICK_NEEDS_ROOT();
  if (cgroup2_mount().empty()) GTEST_SKIP() << "cgroup v2 is not mounted";
  const std::string cgroup = cgroup2_mount() + "/wick-test-" + std::to_string(::getpid());
  const Daemon daemon("targets: {cgroups: [" + cgroup + "]}\n" + kNotAdaptive);
  std::filesystem::create_directories(cgroup + "/below");
  run({"/bin/sh", "-c", "echo $$ >$1/below/cgroup.procs && exec $0 2000", workload("split"), cgroup});
  run({workload("frames"), "fork"});
  const Recording recording = daemon.query();
  std::filesystem::remove(cgroup + "/below");
  std::filesystem::remove(cgroup);
  EXPECT_GT(recording.total_in("samples", "half"), 20);
  EXPECT_EQ(recording.total_in("samples", "work"), 0);
}

TEST(PortableLabels, ACgroupThatHasGoneStillNamesItsUnitContainerAndPod) {
  WICK_NEEDS_ROOT();
  if (cgroup2_mount().empty()) GTEST_SKIP() << "cgroup v2 is not mounted";
  const std::string id(64, 'c');
  const std::string uid = "8d1f3c52-7a4e-4b09-9c61-2e5f0a7d3b18";
  const std::string path =
      "/wick-test-" + std::to_string(::getpid()) + "/pod" + uid + "/crio-" + id + ".scope";
  const Recording recording = record(
      {"/bin/sh", "-c",
       R"(mkdir -p $1$2 && sh -c "echo \$\$ >$1$2/cgroup.procs && exec $0 1500" && cd $1 && rmdir -p ${2#/})",
       workload("split"), cgroup2_mount(), path},
      {"-F", "99"});
  EXPECT_GT(recording.total_in("samples", "half"), 3);
  EXPECT_EQ(recording.others([&](const NamedSample& s) {
    return !s.has("half") ||
           (s.label("cgroup").ends_with(path) && s.label("unit") == "crio-" + id + ".scope" &&
            s.label("container") == id && s.label("pod") == uid);
  }),
            "");
  // The outer shell waits in the cgroup of the test.
  EXPECT_GT(recording.total("blocked",
                            [&](const NamedSample& s) {
                              return s.label("cgroup").starts_with('/') && s.label("pod") != uid;
                            }),
            1e9);
}

}  // namespace
}  // namespace wick::test
