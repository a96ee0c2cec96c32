#include "daemon/diagnosis/rights.h"

#include <fmt/core.h>
#include <linux/capability.h>

#include <fstream>
#include <sstream>

#include "base/fd.h"

namespace wick {
namespace {

std::string read_text(const std::string& path) { return read_file(path, 1 << 16).value_or(""); }

std::istringstream after(const std::string& text, const std::string& mark) {
  const size_t at = text.find(mark);
  return std::istringstream(at == std::string::npos ? "" : text.substr(at + mark.size()));
}

std::string grant(std::string_view capability) {
  return fmt::format("run as root; for the service, add CapabilityBoundingSet={} with `systemctl edit wickd`",
                     capability);
}

std::optional<HealthFinding> find_obstacle(const Rights& rights) {
  if (const std::optional<Error>& error = rights.unreadable) {
    if (error->code != EMFILE && error->code != ENFILE)
      return HealthFinding{Level::kFailure, "/proc", error->message, "programs cannot be opened",
                           "mount /proc"};
    return HealthFinding{Level::kFailure, "open files", error->message,
                         "functions cannot be named, and profiles cannot be stored", error->fix};
  }
  const std::string nothing = "nothing can be recorded";
  if (rights.in_user_namespace) {
    return HealthFinding{Level::kFailure, "user namespace", "not the host's", nothing,
                         "run as the host's root, and not in a rootless container or with PrivateUsers"};
  }
  for (const auto& [capability, name] :
       {std::pair(CAP_BPF, "CAP_BPF"), std::pair(CAP_PERFMON, "CAP_PERFMON")}) {
    if (!rights.has(capability) && !rights.has(CAP_SYS_ADMIN))
      return HealthFinding{Level::kFailure, name, "missing", nothing, grant(name)};
  }
  if (rights.is_debian_kernel && rights.perf_event_paranoid > 2 && !rights.has(CAP_SYS_ADMIN)) {
    return HealthFinding{
        Level::kFailure, "CAP_SYS_ADMIN",
        fmt::format("missing, and kernel.perf_event_paranoid is {}", rights.perf_event_paranoid), nothing,
        grant("CAP_SYS_ADMIN") + "; or run `sysctl kernel.perf_event_paranoid=2`"};
  }
  if (rights.lockdown == "confidentiality") {
    return HealthFinding{Level::kFailure, "lockdown", rights.lockdown,
                         nothing + ", since BPF may not read the kernel's memory",
                         "boot with lockdown=integrity"};
  }
  return std::nullopt;
}

}  // namespace

Rights read_rights(const std::string& root) {
  Rights rights;
  const Result<std::string> read = read_file(root + "/proc/self/status", 1 << 16);
  if (!read) return {.unreadable = read.error()};
  const std::string& status = *read;
  after(status, "\nCapEff:") >> std::hex >> rights.capabilities;
  uint32_t real_user = 1;
  uint32_t effective_user = 1;
  after(status, "\nUid:") >> real_user >> effective_user;
  rights.is_root = effective_user == 0;

  pid_t outermost = 0;
  pid_t nested = 0;
  rights.has_foreign_proc = static_cast<bool>(after(status, "\nNStgid:") >> outermost >> nested);

  uint64_t inside = 0;
  uint64_t outside = 0;
  uint64_t users = 0;
  rights.in_user_namespace =
      std::ifstream(root + "/proc/self/uid_map") >> inside >> outside >> users && users != UINT32_MAX;

  const std::string sysctls = root + "/proc/sys/kernel/";
  const std::string version = read_text(sysctls + "version");
  rights.is_debian_kernel =
      version.find("Debian") != std::string::npos || version.find("Ubuntu") != std::string::npos;
  for (const auto& [name, value] : {std::pair("perf_event_paranoid", &rights.perf_event_paranoid),
                                    std::pair("kptr_restrict", &rights.kptr_restrict),
                                    std::pair("yama/ptrace_scope", &rights.ptrace_scope)})
    *value = static_cast<int>(read_number(sysctls + name).value_or(*value));
  // "none [integrity] confidentiality"
  if (std::string mode;
      std::getline(after(read_text(root + "/sys/kernel/security/lockdown"), "["), mode, ']'))
    rights.lockdown = mode;
  return rights;
}

std::vector<HealthFinding> examine(const Rights& rights) {
  if (const std::optional<HealthFinding> obstacle = find_obstacle(rights)) return {*obstacle};
  std::vector<HealthFinding> findings;
  const auto need = [&](bool is_there, const char* capability, const std::string& effect) {
    if (!is_there) findings.push_back({Level::kWarning, capability, "missing", effect, grant(capability)});
  };

  const std::string no_kernel_names = "kernel functions have no names, so the reason for a wait is unknown";
  if (rights.kptr_restrict >= 2) {
    findings.push_back({Level::kWarning, "kernel.kptr_restrict", std::to_string(rights.kptr_restrict),
                        no_kernel_names, "run `sysctl kernel.kptr_restrict=1`, and restart wickd"});
  } else {
    need(rights.has(CAP_SYSLOG) || (rights.kptr_restrict == 0 && rights.perf_event_paranoid <= 1),
         "CAP_SYSLOG", no_kernel_names);
  }

  if (rights.has_foreign_proc) {
    findings.push_back({Level::kWarning, "/proc", "mounted from another pid namespace",
                        "functions have no names in deleted programs, containers and JIT-compiled code",
                        "mount a /proc in this pid namespace, as `unshare --mount-proc` does"});
  }
  if (rights.ptrace_scope >= 3) {
    findings.push_back({Level::kWarning, "kernel.yama.ptrace_scope", std::to_string(rights.ptrace_scope),
                        "waits that have not ended yet have no user stack",
                        "set it to 2 or less, and reboot"});
  }
  need(rights.has(CAP_SYS_PTRACE), "CAP_SYS_PTRACE",
       "other processes cannot be inspected: waits that have not ended yet have no user stack, and functions "
       "have no names in deleted programs, containers and JIT-compiled code");
  need(rights.has(CAP_CHECKPOINT_RESTORE) || rights.has(CAP_SYS_ADMIN), "CAP_CHECKPOINT_RESTORE",
       "libraries that were deleted or replaced are not unwound or named");
  need(rights.has(CAP_DAC_READ_SEARCH) || rights.has(CAP_DAC_OVERRIDE), "CAP_DAC_READ_SEARCH",
       "programs that are private to another user, or deleted, are not unwound or named");

  for (const auto& [capability, name, id] :
       {std::tuple(CAP_SETUID, "CAP_SETUID", "user"), std::tuple(CAP_SETGID, "CAP_SETGID", "group")}) {
    need(rights.has(capability) || !rights.is_root, name,
         fmt::format("Wick cannot act as another {0}: debug files beside others' programs are not read, and "
                     "the confined worker keeps root's {0}",
                     id));
  }
  return findings;
}

}  // namespace wick
