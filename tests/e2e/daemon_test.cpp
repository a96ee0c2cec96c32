// wickd from start to stop.
#include "tests/e2e/daemon.h"

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(PortableDaemon, AnswersWithNamedStacksAndStoresThemWhenStopped) {
  WICK_NEEDS_ROOT();
  Held split({workload("split"), portable_ms(200)});
  Daemon daemon(only(split) + kFast + "labels: {env: test}\n");
  split.run();
  const auto in_half = [](const NamedSample& s) {
    return s.is_whole() && s.has_chain("main;half") && s.label("env") == "test";
  };
  const double answered = daemon.query().total("samples", in_half);
  EXPECT_GT(answered, 30);
  EXPECT_THAT(daemon.wick({"top", "-n", "0"}).out, HasSubstr("half"));

  daemon.stop();
  EXPECT_EQ(daemon.stored().total("samples", in_half), answered);
}

TEST(Daemon, AQueryHasTheLastSecondAndRotatedFilesAddUpAlsoForPprof) {
  WICK_NEEDS_ROOT();
  Held first({workload("split"), kLongerThanClockErrors});
  Held second({workload("split"), "400"});
  Daemon daemon(only({first.pid(), second.pid()}) + kFast);
  double cpu = Recording{.outcome = first.run()}.reported("cpu");
  const std::string name = daemon.json({"rotate"})["profile"]["name"];
  EXPECT_EQ(daemon.stored_files(), Words{daemon.profiles() + "/" + name});
  EXPECT_NEAR(measured("stored / CPU clock", daemon.stored().total("cpu") / cpu), 1, 0.05);
  cpu += Recording{.outcome = second.run()}.reported("cpu");
  const double answered = daemon.query().total("cpu");
  EXPECT_NEAR(measured("answered / CPU clock", answered / cpu), 1, 0.05);
  daemon.stop();
  EXPECT_EQ(daemon.stored().total("cpu"), answered);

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

TEST(Daemon, StatusCountsSamplesAndMostWalksEndInTheKernel) {
  WICK_NEEDS_ROOT();
  const Process split(lasting_split());
  const Daemon daemon(only(split) + kFast);
  await_cpu(split.pid(), 90ms);
  const double first_samples = daemon.query().total("samples");  // It waits for the tables.
  const double first_copies = daemon.json({"status"})["stack_copies"];
  EXPECT_GT(first_copies, 0);

  await_cpu(split.pid(), 300ms);
  split.signal(SIGSTOP);
  await_state(split.pid(), 'T');
  const double samples = daemon.query().total("samples");
  const nlohmann::json status = daemon.json({"status"});
  EXPECT_EQ(status["samples"], samples);
  EXPECT_EQ(status["frequency"], 999);
  const double copies = status["stack_copies"].get<double>() - first_copies;
  EXPECT_LT(measured("walks that the daemon finished", copies / (samples - first_samples)), 0.05);
  for (const char* part : {"daemon", "bpf"}) {
    EXPECT_GT(status["cpu_seconds"][part], 0);
    EXPECT_GT(status["memory_bytes"][part], 100'000);
  }
  EXPECT_THAT(daemon.wick({"status"}).out, HasSubstr("pid " + std::to_string(split.pid())));
}

TEST(Daemon, ReloadAppliesAGoodConfigAndKeepsTheOldOneAfterABadOne) {
  WICK_NEEDS_ROOT();
  Held split({workload("split"), kLongerThanClockErrors});
  Daemon daemon(only(split));
  daemon.write_config(only(split) + kFast);
  daemon.process().signal(SIGHUP);
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["frequency"] == 999; }));

  daemon.write_config(only(split) + "sampling: {frequncy: 5}\n");
  const Outcome refused = daemon.wick({"reload"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("frequency"));

  const double cpu = Recording{.outcome = split.run()}.reported("cpu");
  const Recording recording = daemon.query();
  EXPECT_NEAR(recording.total("cpu") / cpu, 1, 0.05);
  EXPECT_NEAR(recording.total("samples") / (cpu / 1e6), 1, chance(cpu / 1e6));
}

TEST(Daemon, LinesCanBeLeftOutAndComeBackAtAReload) {
  WICK_NEEDS_ROOT();
  Parent parent;
  const Words inlined = {workload("inlined"), "150"};
  const std::string config = only(parent) + kFast;
  Daemon daemon(config + "symbols: {lines: false}\n");
  const auto in_draw = [](const NamedSample& s) { return s.is_whole() && s.has("shapes::Circle::draw"); };
  const auto detailed = [&](const NamedSample& s) {
    return in_draw(s) && s.frames[0].inlined && s.frames[0].line != 0;
  };
  parent.run(inlined);
  EXPECT_GT(daemon.query().total("samples", in_draw), 75);
  EXPECT_EQ(daemon.query().total("samples", detailed), 0);
  EXPECT_EQ(daemon.json({"status"})["reduced_files"], 0);

  daemon.write_config(config);
  EXPECT_EQ(daemon.wick({"reload"}).status, 0);
  EXPECT_EQ(daemon.wick({"rotate"}).status, 0);
  parent.run(inlined);
  EXPECT_GT(daemon.query().total("samples", detailed), 75);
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
  Process target({"/bin/sh", "-c", "(until [ -e $1 ]; do sleep 0.1; done; $0 $2; true); true",
                  workload("split"), folder / "go", portable_ms(100)});
  const Daemon daemon(only(target) + kFast);
  folder.write("go", "");
  run({workload("frames"), "fork", portable_ms(100)});
  target.wait();
  const Recording recording = daemon.query();
  EXPECT_GT(recording.total_in("samples", "half"), 5);
  EXPECT_EQ(recording.total_in("samples", "work"), 0);
}

TEST(Targets, AddingAPidKeepsTheOrphansOfTheOthersAndStatusSaysWhenAllHaveExited) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const std::string script =
      "await() { until [ -e $1 ]; do sleep 0.05; done; }; await $1/fork; (await $1/work; $0 100) &";
  Process target({"/bin/sh", "-c", script, workload("split"), folder.path()});
  Process added({"sleep", "100"});
  const std::string pid = std::to_string(target.pid());
  const Daemon daemon("targets: {pids: [" + pid + "]}\n" + kFast);
  folder.write("fork", "");
  target.wait();
  daemon.write_config("targets: {pids: [" + pid + ", " + std::to_string(added.pid()) + "]}\n" + kFast);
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
  const Daemon daemon(only(target));
  EXPECT_EQ(daemon.json({"status"})["features"]["cpu"], "on");
  target.signal(SIGKILL);  // Nobody waits for it.
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["features"]["cpu"] != "on"; }));
}

TEST(PortableTargets, AGlobPicksProcessesByNameAndAFullNameMatchesWhatLinuxLeavesOfIt) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Words names = {own_name() + "-a", own_name() + "_payment-gateway"};
  const Daemon daemon("targets: {comms: ['" + own_name() + "-*', " + names[1] + "]}\n" + kFast);
  run({workload("frames"), "fork", portable_ms(100)});
  for (const std::string& name : names) {
    std::filesystem::copy_file(workload("split"), folder / name);
    run({folder / name, portable_ms(100)});
    EXPECT_GT(daemon.json({"top", "--comm", name})["samples"], 30) << name;
  }
  const Recording recording = daemon.query();
  EXPECT_GT(recording.total_in("samples", "half"), 30);
  EXPECT_EQ(recording.others([](const NamedSample& s) { return s.label("comm").starts_with(own_name()); }),
            "");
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
  const Daemon daemon("targets: {cgroups: [" + cgroup + "]}\n" + kFast);
  std::filesystem::create_directories(cgroup + "/below");
  {
    const Process split(Words{"/bin/sh", "-c", "echo $$ >$0/below/cgroup.procs && exec \"$@\"", cgroup} +
                        lasting_split());
    EXPECT_TRUE(eventually([&] { return daemon.query().total_in("samples", "half") > 20; }));
  }
  run({workload("frames"), "fork", portable_ms(100)});
  const Recording recording = daemon.query();
  std::filesystem::remove(cgroup + "/below");
  std::filesystem::remove(cgroup);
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
       R"(mkdir -p $1$2 && sh -c "echo \$\$ >$1$2/cgroup.procs && exec $0 $3" && cd $1 && rmdir -p ${2#/})",
       workload("split"), cgroup2_mount(), path, portable_ms(200)},
      {"-F", portable_rate()});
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
            recording.reported("cpu") / 2);
}

TEST(Labels, AContainerInAPodGetsTheNamesOfItsLog) {
  WICK_NEEDS_ROOT();
  if (cgroup2_mount().empty()) GTEST_SKIP() << "cgroup v2 is not mounted";
  const std::string id(64, 'd');
  const std::string path = "/wick-test-" + std::to_string(::getpid()) + "/pod" + id.substr(32) + "/" + id;
  const TempDir logs;
  std::filesystem::create_directory(logs / "containers");
  logs.write("containers/web-0_shop_app-" + id + ".log", "");
  const Recording recording = record(
      {"/bin/sh", "-c",
       R"(mkdir -p $1$2 && sh -c "echo \$\$ >$1$2/cgroup.procs && exec $0 2000" && cd $1 && rmdir -p ${2#/})",
       workload("split"), cgroup2_mount(), path},
      {}, {"unshare", "--mount", "/bin/sh", "-c", R"(mount --bind $0 /var/log && exec "$@")", logs.path()});
  EXPECT_GT(recording.total("samples",
                            [](const NamedSample& s) {
                              return s.has("half") && s.label("container_name") == "app" &&
                                     s.label("pod_name") == "web-0" && s.label("namespace") == "shop";
                            }),
            3);
}

}  // namespace
}  // namespace wick::test
