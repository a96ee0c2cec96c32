#include "daemon/diagnosis/machine.h"

#include <fmt/core.h>
#include <sys/klog.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <sstream>

#include "base/fd.h"
#include "daemon/events/open.h"
#include "daemon/kernel/host.h"
#include "daemon/kernel/needs.h"

namespace wick {
namespace {

constexpr int kLogBytes = 4 << 20;  // The end of each log.

HealthFinding essential(std::string check, std::string state, const Result<>& outcome) {
  if (outcome) return {Level::kOk, std::move(check), std::move(state)};
  return {Level::kFailure, std::move(check), outcome.error().message, "nothing can be recorded",
          outcome.error().fix};
}

HealthFinding examine_kernel(const Result<BtfTypes>& types) {
  utsname system{};
  ::uname(&system);
  if (!types)
    return {Level::kWarning, "kernel", fmt::format("{} cannot be checked without BTF", system.release),
            "it may lack more than that", "boot Linux 6.1.36 or later, or a kernel with the same features"};
  const Result<> outcome = check_kernel(*types);
  // The trial for the lock-up needs rights, whose lack has a finding of its own.
  if (!outcome && (outcome.error().code == EPERM || outcome.error().code == EACCES) && ::geteuid() != 0)
    return {Level::kWarning, "kernel", outcome.error().message, "wickd may refuse to start",
            "run it with sudo"};
  return essential("kernel", fmt::format("{} on {}", system.release, system.machine), outcome);
}

HealthFinding at_least(const std::string& sysctl, int64_t wanted, std::string effect) {
  const std::string name = "kernel." + sysctl;
  const std::optional<int64_t> value = read_number("/proc/sys/kernel/" + sysctl);
  if (!value)
    return {Level::kFailure, name, "missing", "nothing can be recorded",
            "mount /proc, and boot a kernel with CONFIG_PERF_EVENTS=y"};
  if (*value >= wanted) return {Level::kOk, name, std::to_string(*value)};
  return {Level::kWarning, name, std::to_string(*value), std::move(effect),
          fmt::format("run `sysctl {}={}`", name, wanted)};
}

HealthFinding examine_security_modules() {
  constexpr int kReadAll = 3;
  std::string log(kLogBytes, '\0');
  const int size = ::klogctl(kReadAll, log.data(), kLogBytes);
  log.resize(std::max(size, 0));
  if (const Result<Fd> audit = open_file("/var/log/audit/audit.log")) {
    ::lseek(audit->get(), -kLogBytes, SEEK_END);
    log += read_all(audit->get(), 2 * size_t{kLogBytes}).value_or("");
  }
  HealthFinding finding = find_denials(log);
  if (size < 0 && finding.level == Level::kOk)
    finding.state = "not known: only root may read the kernel's log";
  return finding;
}

HealthFinding examine_pmu() {
  if (has_pmu()) return {Level::kOk, "PMU", "present"};
  return {Level::kWarning, "PMU", "none", "no hardware counters, such as cycles and instructions",
          "in a virtual machine, choose a type that exposes the PMU"};
}

}  // namespace

HealthFinding find_denials(std::string_view log) {
  HealthFinding finding{Level::kOk, "SELinux, AppArmor", "no denial on record"};
  std::istringstream lines{std::string(log)};
  for (std::string line; std::getline(lines, line);) {
    const auto has = [&](const char* text) { return line.find(text) != std::string::npos; };
    const size_t apparmor = line.find("apparmor=\"DENIED\"");
    const size_t selinux = line.find("avc:  denied");
    const size_t start = std::min(apparmor, selinux);
    if (start == std::string::npos || has("permissive=1")) continue;
    if (!has(" comm=\"wick\"") && !has(" comm=\"wickd\"") && !has(" comm=\"wick-")) continue;
    finding = {Level::kWarning, start == selinux ? "SELinux" : "AppArmor",
               "last denial: " + line.substr(start),
               "what was denied is missing from profiles, or stops the recording",
               start == selinux ? "allow it, as `ausearch -m avc -c wickd | audit2allow` suggests"
                                : "allow it in the profile that the line names, as `aa-logprof` suggests"};
  }
  return finding;
}

std::vector<HealthFinding> examine_machine() {
  const Result<BtfTypes> types = BtfTypes::read();
  std::vector<HealthFinding> findings = {
      examine_kernel(types),
      essential("BTF", "present", types ? Result<>() : Failure(types.error())),
      at_least("perf_event_max_sample_rate", 1000, "the kernel drops samples above that rate"),
      at_least("perf_event_max_stack", 127, "kernel stacks are cut at that depth"),
      examine_security_modules(),
      examine_pmu(),
  };
  if (!types) return findings;
  for (const MissingOption& option : find_missing_options(*types))
    findings.push_back({Level::kWarning, option.name, "missing", option.effect, option.fix});
  return findings;
}

}  // namespace wick
