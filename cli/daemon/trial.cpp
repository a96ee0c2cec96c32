#include "cli/daemon/trial.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "analysis/query/names.h"
#include "daemon/recorder/recorder.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kFrequency = 99;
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
  loop->after(1s, [&] { loop->stop(); });
  loop->run();
  Profile profile = recorder->finish();
  return Outcome{recorder->statistics(), std::move(profile)};
}

int64_t total_of(const Profile& profile, std::string_view name) {
  const std::optional<size_t> column = find_column(profile, name);
  int64_t total = 0;
  for (size_t i = 0; column && i < profile.samples.size(); ++i) total += profile.values_of(i)[*column];
  return total;
}

Finding examine_names(const Profile& profile, bool of_kernel) {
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

Finding examine_stacks(const Statistics& statistics) {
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

Finding examine_waits(const Outcome& outcome) {
  const int64_t blocked = total_of(outcome.profile, kColumns.blocked);
  if (blocked > 0)
    return {Level::kOk, "scheduler hooks", fmt::format("{} ms of waits recorded", blocked / 1'000'000)};
  const Error why =
      outcome.statistics.no_off_cpu.value_or(Error{"attached, but no wait was recorded", kSeeAbove});
  return {Level::kWarning, "scheduler hooks", why.message, "no off-CPU time", why.fix};
}

}  // namespace

std::vector<Finding> run_trial() {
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

}  // namespace wick
