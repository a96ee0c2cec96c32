// Hosts that lack something: what still works, and what `wick doctor` says.
#include <gmock/gmock.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <nlohmann/json.hpp>
#include <set>

#include "daemon/kernel/lock_up.h"
#include "tests/e2e/daemon.h"

#define WICK_NEEDS_VM() \
  if (!is_in_vm()) GTEST_SKIP() << "changes the host, so it runs only in scripts/test-vm"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr uid_t kStranger = 4321;

// What is not `ok` in one section of the doctor's answer.
Words complaints(const nlohmann::json& section) {
  Words lines;
  for (const nlohmann::json& finding : section) {
    if (finding["level"] != "ok")
      lines.push_back(finding["level"].get<std::string>() + " " + finding["check"].get<std::string>());
  }
  return lines;
}

nlohmann::json doctor(const Daemon& daemon) {
  return nlohmann::json::parse(daemon.wick({"doctor", "--json"}).out);
}

// Rights belong to a thread and go to its children, so a test narrows them on a thread of its own.
template <typename Body>
auto on_own_thread(const Body& body) {
  return std::async(std::launch::async, body).get();
}

void keep_only(const std::set<int>& capabilities) {
  for (int capability = 0; ::prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    if (!capabilities.contains(capability)) ::prctl(PR_CAPBSET_DROP, capability);
  }
}

// Another user's processes: one sleeps, and one computes in a program that only that user may read.
class Strangers {
 public:
  Strangers() {
    const std::string program = folder_ / "private";
    fs::copy_file(workload("split"), program);
    fs::permissions(program, fs::perms::owner_all);
    EXPECT_EQ(::chown(program.c_str(), kStranger, kStranger), 0);
    on_own_thread([&] {
      ::syscall(SYS_setresgid, kStranger, kStranger, kStranger);
      ::syscall(SYS_setresuid, kStranger, kStranger, kStranger);
      sleeper_.emplace(Words{"/bin/sleep", "1000"});
      computer_.emplace(lasting_split(program));
    });
    await_state(sleeper_->pid(), 'S');
  }

  [[nodiscard]] std::string config() const { return only({sleeper_->pid(), computer_->pid()}) + kFast; }

 private:
  TempDir folder_;
  std::optional<Process> sleeper_;
  std::optional<Process> computer_;
};

bool has_workers_with(pid_t daemon, const std::string& status_line) {
  for (const auto& task : fs::directory_iterator("/proc/" + std::to_string(daemon) + "/task")) {
    std::ifstream children(task.path() / "children");
    for (std::string pid; children >> pid;) {
      if (read_file("/proc/" + pid + "/status", SIZE_MAX).value_or("").find(status_line) != std::string::npos)
        return true;
    }
  }
  return false;
}

// The features that a daemon which samples Strangers lacks, judged by its profile and its processes.
Words missing_features(Daemon& daemon) {
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["samples"] > 60; }));
  const Recording recording = daemon.query();
  const auto has_frame = [&](const char* column, const std::function<bool(const NamedFrame&)>& matches) {
    return recording.total(column,
                           [&](const NamedSample& s) { return std::ranges::any_of(s.frames, matches); }) > 0;
  };
  // The registers alone give one frame.
  const auto has_user_callers = [](const NamedSample& s) {
    return s.label("comm") == "sleep" && std::ranges::count_if(s.frames, [](const NamedFrame& f) {
                                           return f.module != "[kernel]" && !f.inlined;
                                         }) > 1;
  };
  const std::map<std::string, bool> features = {
      {"kernel names", has_frame("blocked",
                                 [](const NamedFrame& f) {
                                   return f.module == "[kernel]" && f.function.ends_with("nanosleep");
                                 })},
      {"open waits' stacks", recording.total("blocked", has_user_callers) > 0},
      {"private programs", has_frame("cpu", [](const NamedFrame& f) { return f.function == "half"; })},
      {"other users", has_workers_with(daemon.process().pid(), "Uid:\t65534")},
      {"other groups", has_workers_with(daemon.process().pid(), "Gid:\t65534")},
  };
  Words missing;
  for (const auto& [name, is_there] : features) {
    if (!is_there) missing.push_back(name);
  }
  return missing;
}

TEST(Doctor, EachCapabilityOfTheUnitCostsOneFeatureAndIsNamed) {
  WICK_NEEDS_ROOT();
  const Strangers strangers;
  const std::map<int, std::pair<Words, Words>> expected = {
      {-1, {}},
      {CAP_SYSLOG, {{"kernel names"}, {"warning CAP_SYSLOG"}}},
      {CAP_SYS_PTRACE, {{"open waits' stacks"}, {"warning CAP_SYS_PTRACE"}}},
      {CAP_DAC_READ_SEARCH, {{"private programs"}, {"warning CAP_DAC_READ_SEARCH"}}},
      {CAP_SETUID, {{"other users"}, {"warning CAP_SETUID"}}},
      {CAP_SETGID, {{"other groups"}, {"warning CAP_SETGID"}}},
  };
  for (const auto& [dropped, outcome] : expected) {
    SCOPED_TRACE(dropped);
    std::set<int> kept = {CAP_SYS_ADMIN,       CAP_SYSLOG, CAP_SYS_PTRACE,
                          CAP_DAC_READ_SEARCH, CAP_SETUID, CAP_SETGID};
    kept.erase(dropped);
    std::optional<Daemon> daemon;
    on_own_thread([&] {
      keep_only(kept);
      daemon.emplace(strangers.config());
    });
    EXPECT_EQ(missing_features(*daemon), outcome.first);
    const nlohmann::json status = daemon->json({"status"});
    EXPECT_EQ(complaints(status["findings"]), outcome.second);
    EXPECT_EQ(status["healthy"], true);
    if (dropped != CAP_SYSLOG) continue;
    // The doctor passes on what the daemon says, and makes its trial with its own rights.
    const nlohmann::json answer = doctor(*daemon);
    EXPECT_EQ(complaints(answer["daemon"]), outcome.second);
    EXPECT_THAT(complaints(answer["trial"]), IsEmpty());
    EXPECT_EQ(answer["ok"], true);
  }
}

TEST(Doctor, WithoutTheRightToLoadProgramsItFailsAndNamesIt) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Outcome outcome = on_own_thread([&] {
    keep_only({CAP_PERFMON, CAP_DAC_READ_SEARCH});
    return run({wick_program(), "--socket", folder / "none", "doctor"});
  });
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, testing::ContainsRegex(
                               "failure +CAP_BPF +missing\n +effect: nothing can be recorded\n +fix: "));
  EXPECT_THAT(outcome.out, testing::ContainsRegex("failure +wickd +wickd is not running"));
}

TEST(Doctor, ADaemonThatCollectsNothingNeverLooksHealthy) {
  WICK_NEEDS_ROOT();
  const Daemon daemon("targets: {comms: [no-such-name]}\n");
  ASSERT_TRUE(eventually([&] { return daemon.json({"status"})["uptime_seconds"] > 2.0; }));
  EXPECT_THAT(daemon.wick({"status"}).out, HasSubstr("UNHEALTHY (recording: nothing has been sampled yet)"));
  EXPECT_EQ(daemon.wick({"doctor"}).status, 1);

  const Process load(lasting_split());
  daemon.write_config(only(load));
  daemon.wick({"reload"});
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["healthy"] == true; }));
  daemon.wick({"pause"});
  EXPECT_EQ(daemon.json({"status"})["healthy"], false);
}

TEST(Doctor, TheWatchdogIsFedOnlyWhileSamplesReachTheWindow) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Fd systemd(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  (folder / "notify").copy(address.sun_path, sizeof(address.sun_path) - 1);
  ASSERT_EQ(::bind(systemd.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  const auto heard = [&] {
    std::string all;
    std::array<char, 512> message{};
    for (ssize_t size = 0; (size = ::read(systemd.get(), message.data(), message.size())) > 0;)
      all.append(message.data(), size);
    return all;
  };
  ::setenv("NOTIFY_SOCKET", address.sun_path, 1);
  ::setenv("WATCHDOG_USEC", "1000000", 1);
  const Process load(lasting_split());
  Daemon daemon(only(load) + kNotAdaptive);
  ::unsetenv("NOTIFY_SOCKET");
  EXPECT_TRUE(
      eventually([&] { return heard().find("WATCHDOG=1\nSTATUS=Sampling at 99 Hz") != std::string::npos; }));

  // The window's thread alone is held, as a stalled disk would hold it.
  pid_t window = 0;
  for (const auto& task :
       fs::directory_iterator("/proc/" + std::to_string(daemon.process().pid()) + "/task")) {
    if (read_file(task.path() / "comm", 99).value_or("") == "wick-window\n")
      window = std::stoi(task.path().filename());
  }
  ASSERT_EQ(::ptrace(PTRACE_SEIZE, window, 0, 0), 0);
  // Only while it waits for work. Elsewhere it may hold a lock that the loop needs, such as malloc's.
  ASSERT_TRUE(eventually([window] {
    ::ptrace(PTRACE_INTERRUPT, window, 0, 0);
    ::waitpid(window, nullptr, __WALL);
    const std::string call = read_file("/proc/" + std::to_string(window) + "/syscall", 4096).value_or("");
    if (call.starts_with(std::to_string(SYS_futex) + " ")) return true;
    ::ptrace(PTRACE_CONT, window, 0, 0);
    return false;
  }));
  EXPECT_EQ(daemon.wick({"status"}).status, 0);
  // Work that the worker had been given before still counts as progress.
  const auto stays_silent = [&] { return !eventually([&] { return !heard().empty(); }, 3s); };
  EXPECT_TRUE(eventually(stays_silent));
  ::ptrace(PTRACE_DETACH, window, 0, 0);
  EXPECT_TRUE(eventually([&] { return !heard().empty(); }));
}

TEST(PortableHost, HiddenKernelAddressesCostKernelNamesAndAreNamed) {
  WICK_NEEDS_VM();
  const Strangers strangers;
  std::ofstream("/proc/sys/kernel/kptr_restrict") << 2;
  Daemon daemon(strangers.config());
  EXPECT_THAT(missing_features(daemon), ElementsAre("kernel names"));
  const nlohmann::json answer = doctor(daemon);
  std::ofstream("/proc/sys/kernel/kptr_restrict") << 0;
  EXPECT_THAT(complaints(answer["daemon"]), ElementsAre("warning kernel.kptr_restrict"));
  EXPECT_THAT(complaints(answer["trial"]), ElementsAre("warning kernel names"));
}

// The trial for the lock-up runs only where the version leaves a doubt, so Debian's kernels would never get
// it.
TEST(PortableHost, TheTrialFindsTheFixForTheLockUp) {
  WICK_NEEDS_VM();
  const Result<UserCopyCalls> calls = try_user_copies();
  ASSERT_TRUE(calls) << calls.error().message;
  EXPECT_GT(calls->copies, 0);
  EXPECT_EQ(calls->lookups, 0);
}

TEST(PortableHost, DebiansKernelNeedsSysAdminAndItIsNamed) {
  WICK_NEEDS_VM();
  const std::set<int> others = {CAP_BPF,    CAP_PERFMON,    CAP_CHECKPOINT_RESTORE,
                                CAP_SYSLOG, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH,
                                CAP_SETUID, CAP_SETGID};
  on_own_thread([&] {
    keep_only(others);
    EXPECT_THAT(run({wick_program(), "record", "/bin/true"}).err, HasSubstr("wick doctor"));
    EXPECT_THAT(run({wick_program(), "doctor"}).out, testing::ContainsRegex("failure +CAP_SYS_ADMIN"));
    std::ofstream("/proc/sys/kernel/perf_event_paranoid") << 2;
    const nlohmann::json answer = nlohmann::json::parse(run({wick_program(), "doctor", "--json"}).out);
    std::ofstream("/proc/sys/kernel/perf_event_paranoid") << 3;
    EXPECT_THAT(complaints(answer["command"]), IsEmpty());
    EXPECT_THAT(complaints(answer["trial"]), IsEmpty());
    EXPECT_EQ(answer["ok"], true);
  });
}

// Lockdown lasts until a reboot, so this needs a guest of its own: scripts/test-vm
// --gtest_filter='Lockdown.*'
TEST(Lockdown, IsNamedWithItsFixEvenWithoutSecurityfs) {
  WICK_NEEDS_VM();
  const TempDir folder;
  ASSERT_EQ(run({"mount", "-t", "securityfs", "none", folder.path()}).status, 0);
  folder.write("lockdown", "integrity");
  EXPECT_EQ(record({"true"}).outcome.status, 0);
  folder.write("lockdown", "confidentiality");
  ASSERT_EQ(run({"umount", folder.path()}).status, 0);
  const auto names_it =
      testing::AllOf(HasSubstr("lockdown=confidentiality"), HasSubstr("boot with lockdown=integrity"));
  EXPECT_THAT(run({wick_program(), "record", "true"}).err, names_it);
  EXPECT_THAT(run({wick_program(), "doctor"}).out, names_it);
}

void set_online(bool is_online) { std::ofstream("/sys/devices/system/cpu/cpu1/online") << is_online; }

TEST(PortableHost, ACpuThatComesBackIsSampledAndCountedAgain) {
  WICK_NEEDS_VM();
  set_online(false);
  const Daemon daemon(
      own_processes() +
      "sampling: {adaptive: false, counters: [page-faults], events: ['cpu-clock:20000000']}\n");
  // First a CPU that the daemon has never seen, then one that is back before it looks.
  for (const int round : {1, 2}) {
    set_online(false);
    set_online(true);
    ASSERT_TRUE(eventually([&] { return daemon.json({"status"})["lost"]["cpu_hotplug"] == round; }));
    std::optional<Process> load;
    on_own_thread([&] {
      cpu_set_t second{};
      CPU_SET(1, &second);
      ASSERT_EQ(::sched_setaffinity(0, sizeof(second), &second), 0);
      load.emplace(Words{workload("split"), "1000"});
    });
    const auto is_load = [pid = std::to_string(load->pid())](const NamedSample& s) {
      return s.label("pid") == pid;
    };
    const double truth = Recording{.outcome = load->wait()}.reported("cpu");
    const Recording recording = daemon.query();
    ASSERT_EQ(recording.outcome.status, 0) << recording.outcome.err;
    EXPECT_NEAR(measured("cpu / CPU clock", recording.total("cpu", is_load) / truth), 1, 0.25);
    EXPECT_GT(recording.total("cpu_clock", is_load), truth / 2);
    EXPECT_THAT(recording.total("page_faults", is_load), testing::AllOf(testing::Gt(10), testing::Lt(1000)));
  }
}

}  // namespace
}  // namespace wick::test
