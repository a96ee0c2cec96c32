// Programs whose path does not lead to their file.
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/e2e/container.h"
#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;

void expect_names_of_split(const Recording& recording) {
  const auto is_right = [](const NamedSample& s) {
    return s.label("exe").ends_with("split") && s.is_whole() &&
           (s.has_chain("main;half") || s.has_chain("main;three_tenths") || s.has_chain("main;fifth"));
  };
  const auto in_split = [](const NamedSample& s) { return s.label("exe").ends_with("split"); };
  EXPECT_GT(recording.total("samples", in_split), 20) << recording.outcome.err;
  EXPECT_GE(measured("own names", recording.total("cpu", is_right) / recording.total("cpu", in_split)), 0.95)
      << recording.others(is_right);
}

void await_samples(const Daemon& daemon) {
  ASSERT_TRUE(eventually([&] { return daemon.json({"status"})["samples"] > 100; }));
}

TEST(Chroot, WickInsideOneGivesPathsAsItSeesThem) {
  WICK_NEEDS_ROOT();
  const Recording recording =
      record({workload("split"), "150"}, {},
             {"unshare", "--mount", "sh", "-ec", R"(mount -o rbind / /mnt; exec chroot /mnt "$0" "$@")"});
  expect_names_of_split(recording);
  const auto is_there = [](const NamedSample& s) {
    return s.has("half") && s.label("exe") == workload("split");
  };
  EXPECT_GT(recording.total("samples", is_there), 20);
}

class Contained : public testing::TestWithParam<Container::Kind> {};

TEST_P(Contained, AProgramHasItsOwnNamesDespiteADecoyAndNoDebugLinkLeadsOutside) {
  WICK_NEEDS_ROOT();
  const TempDir host;
  const Container container(GetParam());
  const auto objcopy = [](const Words& options, const std::string& to) {
    EXPECT_EQ(run(Words{"objcopy"} + options + Words{workload("split"), to}).status, 0);
  };

  // The decoy has the same path, size and time.
  const std::string program = container.add(workload("split"), host / "split");
  objcopy({"--redefine-sym", "half=decoy", "--strip-debug"}, program);
  fs::resize_file(program, fs::file_size(workload("split")));
  fs::last_write_time(program, fs::last_write_time(container.outside(program)));

  const std::string debug = host / "bare.debug";
  objcopy({"--only-keep-debug"}, debug);
  objcopy({"--strip-all", "--add-gnu-debuglink=" + debug}, host / "bare");
  const std::map<std::string, std::string> links = {{"/inside/", container.add(debug)},
                                                    {"/absolute/", debug},
                                                    {"/relative/", "../../../../../../../.." + debug}};
  for (const auto& [folder, target] : links) {
    container.add(host / "bare", folder + "bare");
    fs::create_symlink(target, container.outside(folder + "bare.debug"));
  }

  const Recording recording = record(container.command(
      {"sh", "-c", "/absolute/bare 80; /relative/bare 80; /inside/bare 80; $0 150", program}));
  expect_names_of_split(recording);
  for (const auto& [folder, target] : links) {
    const std::string path = folder + "bare";
    const auto is_there = [&](const NamedSample& s) { return s.label("exe").ends_with(path); };
    const auto is_named = [&](const NamedSample& s) { return is_there(s) && s.has("half"); };
    EXPECT_GT(recording.total("samples", is_there), 20) << folder;
    EXPECT_EQ(recording.total("samples", is_named) > 0, folder == "/inside/") << folder;
  }
}

std::string name_of(const testing::TestParamInfo<Container::Kind>& kind) {
  return Words{"MountNamespace", "Overlay", "Chroot"}[kind.index];
}

INSTANTIATE_TEST_SUITE_P(, Contained,
                         testing::Values(Container::Kind::kPivot, Container::Kind::kOverlay,
                                         Container::Kind::kChroot),
                         name_of);

TEST(Identity, AProgramThatWasReplacedBeforeTheDaemonStartedKeepsItsNames) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  fs::copy_file(workload("split"), folder / "split");
  fs::copy_file(workload("frames"), folder / "update");
  const Process old(lasting_split(folder / "split"));
  fs::rename(folder / "update", folder / "split");
  const Daemon daemon(only(old) + kFast);
  await_samples(daemon);
  expect_names_of_split(daemon.query());
}

TEST(Identity, AContainedProcessWhoseMainThreadAndFileAreGoneIsNamed) {
  WICK_NEEDS_ROOT();
  const Container container;
  const std::string program = container.add(workload("generated"));
  const Process process(container.command({program, "thread", "name=orphan", "run=100000"}));
  ASSERT_TRUE(eventually([&] { return fs::exists(container.outside(Container::perf_map())); }));
  fs::remove(container.outside(program));
  const Daemon daemon(only(process) + kFast);
  await_samples(daemon);
  const Recording recording = daemon.query();
  const auto is_right = [](const NamedSample& s) { return s.is_whole() && s.has_chain("enter;orphan;work"); };
  EXPECT_GE(recording.cpu_share(is_right), 0.95) << recording.others(is_right);
}

TEST(Identity, WickInAPidNamespaceNamesAContainerBelowIt) {
  WICK_NEEDS_ROOT();
  const Container container;
  const Recording recording =
      record(container.command({container.add(workload("generated")), "name=nested", "run=200"}), {},
             {"unshare", "--pid", "--fork", "--mount-proc"});
  EXPECT_GT(recording.total_in("samples", "work"), 100);
  EXPECT_EQ(recording.others([](const NamedSample& s) {
    return !s.has("work") || (s.has_chain("enter;nested;work") && std::stoi(s.label("pid")) < 200);
  }),
            "");
}

TEST(Identity, DoctorNamesTheProcOfAnotherPidNamespace) {
  WICK_NEEDS_ROOT();
  EXPECT_THAT(
      run({"unshare", "--pid", "--fork", wick_program(), "--socket", "/nonexistent/socket", "doctor"}).out,
      testing::HasSubstr("mounted from another pid namespace"));
}

class StalledMount : public testing::Test {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    if (::access("/dev/fuse", W_OK) != 0) GTEST_SKIP() << "this machine has no FUSE";
  }

  void start(const std::string& opens) {
    server_.emplace(Words{workload("stalling_mount"), folder_.write("split", ""), opens} + lasting_split());
    daemon_.emplace(only(*server_) + kFast);
    await_samples(*daemon_);
  }

  // A process with a thread that is stuck in the kernel never gets as far as being waited for.
  void expect_exit() {
    const pid_t pid = daemon_->process().pid();
    daemon_->process().signal(SIGTERM);
    EXPECT_TRUE(eventually([pid] {
      siginfo_t end{};
      return ::waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == pid;
    }));
    server_.reset();
    EXPECT_EQ(daemon_->process().wait().status, 0);
    EXPECT_GT(daemon_->stored().total("samples"), 50);
  }

  TempDir folder_;
  std::optional<Daemon> daemon_;
  std::optional<Process> server_;
};

TEST_F(StalledMount, AnOpenThatIsNeverAnsweredDoesNotKeepTheDaemonFromExiting) {
  start("1");
  ASSERT_TRUE(eventually([&] { return !server_->out().empty(); }));
  expect_exit();
}

TEST_F(StalledMount, NorDoesAFileThatIsOpenAlready) {
  start("100");
  expect_names_of_split(daemon_->query());
  server_->signal(SIGUSR1);
  expect_exit();
}

}  // namespace
}  // namespace wick::test
