// `wick doctor`: why anything is missing, with its effect and its fix.
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "base/clock.h"
#include "base/text.h"
#include "cli/common/hosts.h"
#include "cli/common/output.h"
#include "cli/daemon/controls.h"
#include "control/client.h"
#include "daemon/config/config.h"
#include "daemon/diagnosis/machine.h"
#include "daemon/diagnosis/rights.h"
#include "daemon/recorder/log.h"
#include "daemon/recorder/recorder.h"
#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kFrequency = 99;
// On a busy host, a second gives too few samples to judge by.
constexpr auto kTrialCpuTime = 300ms;
constexpr auto kLongestTrial = 10s;
constexpr const char* kSeeAbove =
    "fix the problems listed above; if there are none, report the output of `SPDLOG_LEVEL=debug wick doctor`";

[[noreturn]] void be_the_subject(pid_t parent) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (::getppid() == parent) {
    for (const auto end = std::chrono::steady_clock::now() + 20ms; std::chrono::steady_clock::now() < end;)
      ::getppid();
    std::this_thread::sleep_for(20ms);
  }
  ::_exit(0);
}

struct Outcome {
  Statistics statistics;
  Profile profile;
};

Result<Outcome> record(pid_t subject) {
  const std::unique_ptr<EventLoop> loop = WICK_TRY(EventLoop::create());
  const std::unique_ptr<Recorder> recorder = WICK_TRY(Recorder::start(
      *loop, {.targets = {.pids = {subject}}, .sampling = {.frequency = kFrequency, .adaptive = false}}));
  clockid_t cpu = 0;
  ::clock_getcpuclockid(subject, &cpu);
  const auto enough = read_clock(cpu) + kTrialCpuTime;
  for (auto time = 0s; time < kLongestTrial && read_clock(cpu) < enough; ++time) {
    loop->after(1s, [&] { loop->stop(); });
    loop->run();
  }
  Profile profile = recorder->finish();
  return Outcome{recorder->statistics(), std::move(profile)};
}

int64_t total_of(const Profile& profile, std::string_view name) {
  const std::optional<size_t> column = find_column(profile, name);
  int64_t total = 0;
  for (size_t i = 0; column && i < profile.samples.size(); ++i) total += profile.values_of(i)[*column];
  return total;
}

HealthFinding examine_names(const Profile& profile, bool of_kernel) {
  std::set<FunctionId> named;
  for (const Location& location : profile.locations) {
    const std::string& module = profile.strings[profile.mappings[location.mapping].file];
    if (location.lines.empty() || (module == "[kernel]") != of_kernel) continue;
    const FunctionId function = location.lines.back().function;
    if (profile.strings[profile.functions[function].name].find("+0x") == std::string::npos)
      named.insert(function);
  }
  const char* check = of_kernel ? "kernel names" : "names";
  if (!named.empty()) return {Level::kOk, check, fmt::format("{} functions", named.size())};
  return {Level::kWarning, check, "none",
          of_kernel ? "kernel functions have no names" : "programs' functions have no names", kSeeAbove};
}

HealthFinding examine_stacks(const Statistics& statistics) {
  uint64_t broken = 0;
  std::string reasons;
  for (const auto& [reason, samples] : statistics.broken) {
    broken += samples;
    reasons += fmt::format(", {} {}", samples, reason);
  }
  const std::string state =
      fmt::format("{}% whole{}", 100 * (statistics.samples - broken) / statistics.samples, reasons);
  if (broken * 10 <= statistics.samples) return {Level::kOk, "stacks", state};
  return {Level::kWarning, "stacks", state, "callers are missing", kSeeAbove};
}

HealthFinding examine_waits(const Outcome& outcome) {
  const int64_t blocked = total_of(outcome.profile, kColumns.blocked);
  if (blocked > 0)
    return {Level::kOk, "scheduler hooks", fmt::format("{} ms of waits recorded", blocked / 1'000'000)};
  const Error why =
      outcome.statistics.no_off_cpu.value_or(Error{"attached, but no wait was recorded", kSeeAbove});
  return {Level::kWarning, "scheduler hooks", why.message, "no off-CPU time", why.fix};
}

// Records a child that computes, calls the kernel and sleeps. No thread may have been started.
std::vector<HealthFinding> run_trial() {
  const pid_t parent = ::getpid();
  const pid_t subject = ::fork();
  if (subject == 0) be_the_subject(parent);
  const Result<Outcome> outcome = subject > 0 ? record(subject) : fail_errno("cannot fork");
  if (subject > 0) {
    ::kill(subject, SIGKILL);
    ::waitpid(subject, nullptr, 0);
  }

  const std::string nothing = "nothing can be recorded";
  if (!outcome) return {{Level::kFailure, "samples", outcome.error().message, nothing, outcome.error().fix}};
  const Statistics& statistics = outcome->statistics;
  if (statistics.samples == 0)
    return {{Level::kFailure, "samples", "none, though the timers were started", nothing, kSeeAbove}};
  return {{Level::kOk, "samples", fmt::format("{} at {} Hz", statistics.samples, kFrequency)},
          examine_stacks(statistics),
          examine_names(outcome->profile, false),
          examine_names(outcome->profile, true),
          examine_waits(*outcome),
          {Level::kOk, "counters", statistics.features.at("counters")}};
}

struct Section {
  const char* key;
  const char* title;
  std::vector<HealthFinding> findings;
};

// Only the daemon knows its own rights, which its unit may have narrowed.
std::vector<HealthFinding> examine_daemon(const nlohmann::json& status) {
  const std::string name =
      fmt::format("{}, pid {}", status.at("wick_version").get<std::string>(), status.at("pid").dump());
  std::vector<HealthFinding> findings = status.at("findings");
  if (status.at("healthy"))
    findings.insert(findings.begin(),
                    {Level::kOk, "recording",
                     fmt::format("{} samples so far, now at {} Hz", status.at("samples").dump(),
                                 status.at("frequency").dump())});
  findings.insert(findings.begin(), {Level::kOk, "wickd", name});
  return findings;
}

// `wick record` needs none. systemd removes the socket of a service that has failed.
bool expects_daemon(const std::string& socket) {
  return socket != kDefaultSocket ||
         ::access("/etc/systemd/system/multi-user.target.wants/wickd.service", F_OK) == 0;
}

std::string describe(const std::vector<Section>& sections) {
  std::string text;
  for (const Section& section : sections) {
    text += fmt::format("{}\n", section.title);
    for (const HealthFinding& finding : section.findings) {
      text += fmt::format("  {:<8} {:<33} {}\n", name_of(finding.level), printable(finding.check),
                          printable(finding.state));
      if (!finding.effect.empty()) text += fmt::format("{:11}effect: {}\n", "", printable(finding.effect));
      if (!finding.fix.empty()) text += fmt::format("{:11}fix: {}\n", "", printable(finding.fix));
    }
  }
  return text;
}

// The exit status is 1 if any check has failed. A warning is no failure.
Result<int> run_doctor(const DaemonArguments& given) {
  if (given.daemon.address().is_remote())
    return run_remotely(given.daemon.address(), {"doctor", given.json ? "--json" : ""});
  log_to_standard_error("wick: %v");
  if (!spdlog::should_log(spdlog::level::debug))
    spdlog::set_level(spdlog::level::off);  // The findings say it.
  const Result<ControlReply> status = given.daemon.ask({{"request", "status"}});
  const std::vector<HealthFinding> machine = examine_machine();
  const Rights rights = read_rights();
  std::vector<HealthFinding> own = examine(rights);
  if (own.empty())
    own.push_back({Level::kOk, "rights", "no capability, sysctl or lockdown stands in the way"});
  const bool may_record = !has_failure(own);
  if (!may_record && !rights.is_root) {
    own = {{status ? Level::kWarning : Level::kFailure, "rights", "not root",
            "no `wick record`, and no trial recording", "run it with sudo"}};
  }

  std::vector<Section> sections = {{"host", "This host", machine}, {"command", "This command", own}};
  if (status) {
    sections.push_back({"daemon", "The daemon", examine_daemon(status->fields)});
  } else {
    const Level level = status.error().code == ENOENT && !expects_daemon(given.daemon.address().socket)
                            ? Level::kWarning
                            : Level::kFailure;
    sections.push_back({"daemon",
                        "The daemon",
                        {{level, "wickd", status.error().message,
                          "it does not answer, and may not be recording", status.error().fix}}});
  }
  if (may_record && !has_failure(machine)) sections.push_back({"trial", "A trial recording", run_trial()});

  const bool has_failed = std::ranges::any_of(sections, has_failure, &Section::findings);
  nlohmann::json fields = {{"ok", !has_failed}};
  for (const Section& section : sections) fields[section.key] = section.findings;
  WICK_CHECK(given.json ? print_json(fields) : print(describe(sections)));
  return has_failed ? 1 : 0;
}

}  // namespace

Command doctor_command() {
  return daemon_command("doctor", "Check the host and the daemon, and make a trial recording", run_doctor,
                        {"Find out why samples or names are missing", "sudo wick doctor"});
}

}  // namespace wick
