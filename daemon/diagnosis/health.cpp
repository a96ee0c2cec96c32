#include "daemon/diagnosis/health.h"

#include <fmt/core.h>

#include <fstream>

#include "base/fd.h"
#include "base/units.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Naming one large file may take 20 s.
constexpr auto kLongestStall = 30s;

std::string about(std::chrono::nanoseconds time) {
  return format_duration(std::chrono::floor<std::chrono::seconds>(time));
}

std::optional<HealthFinding> find_silence(const Vitals& vitals) {
  const auto silent = [](std::string state, std::string fix) {
    return HealthFinding{Level::kFailure, "recording", std::move(state), "nothing is being recorded",
                         std::move(fix)};
  };
  if (vitals.is_paused) return silent("paused", "run `wick resume`");
  if (vitals.targets_have_exited)
    return silent("every target process has exited",
                  "set `targets` to processes that are running, and run `wick reload`");
  const std::string check_targets = "check that `targets` names something that runs";
  if (!vitals.since_count)
    return silent("nothing has been sampled yet", "if this continues, " + check_targets);
  // A target that only sleeps is heard of at each rotation.
  if (*vitals.since_count > std::max<std::chrono::nanoseconds>(vitals.rotation, 1min) + kLongestStall)
    return silent("nothing has been sampled for " + about(*vitals.since_count), check_targets);
  return std::nullopt;
}

void examine_store(const Vitals& vitals, std::vector<HealthFinding>& findings) {
  const auto note = [&](const std::optional<Error>& fault, Level level, const char* check,
                        const char* effect) {
    if (fault) findings.push_back({level, check, fault->message, effect, fault->fix});
  };
  note(vitals.storage_fault, Level::kFailure, "storage",
       "no new profile is stored, and the samples held in memory lose detail");
  if (vitals.lacks_reserve) {
    findings.push_back(
        {Level::kFailure, "disk space", "less than 5% of the store's file system is free",
         "the oldest profiles are deleted to make room for new ones, but never those of the last day",
         "free some space there, or move storage.directory"});
  }
  note(vitals.retention_fault, Level::kWarning, "retention",
       "merging or deleting old profiles, and saving kept ranges, may fail");
  note(vitals.journal_fault, Level::kWarning, "journal", "a crash would lose the current window");
  if (vitals.kept_files_fill_store) {
    findings.push_back({Level::kFailure, "kept ranges", "their files alone exceed storage.max_size",
                        "each new profile outside those ranges is deleted as soon as the next is stored",
                        "raise storage.max_size, or release a range that `wick keep --list` shows"});
  }
}

}  // namespace

std::vector<HealthFinding> examine(const Vitals& vitals) {
  std::vector<HealthFinding> findings;
  if (vitals.cpu_fault)
    findings.push_back({Level::kFailure, "CPUs", vitals.cpu_fault->message,
                        "samples, counters or events are missing for that CPU", vitals.cpu_fault->fix});
  if (const std::optional<HealthFinding> silence = find_silence(vitals)) findings.push_back(*silence);
  if (vitals.since_progress > kLongestStall) {
    findings.push_back({Level::kFailure, "window",
                        "no samples have been added to it for " + about(vitals.since_progress),
                        "samples pile up, and are then lost", "look for a stalled disk, or restart wickd"});
  }
  if (vitals.excessive_hooks) {
    findings.push_back(
        {Level::kWarning, "CPU budget",
         fmt::format("looking for stalls among so many context switches takes {:.1f}% of a core, "
                     "which alone is more than budget.cpu",
                     100 * *vitals.excessive_hooks),
         "Wick is over its budget; every stall is still kept, and CPU samples get a third of the budget",
         "raise budget.cpu, or set off_cpu.enabled: false to give up waits and stalls"});
  }
  examine_store(vitals, findings);
  // The cgroup also pays for the pages of the files that Wick reads and writes.
  if (vitals.memory_limit && vitals.memory_budget > *vitals.memory_limit / 2) {
    findings.push_back({Level::kWarning, "memory limit",
                        format_size(*vitals.memory_limit) + ", which is less than twice budget.memory",
                        "the kernel may kill wickd before it reaches its budget",
                        "raise MemoryMax with `systemctl edit wickd`, or the container's limit"});
  }
  findings.insert(findings.end(), vitals.runtimes.begin(), vitals.runtimes.end());
  return findings;
}

std::optional<uint64_t> read_memory_limit() {
  std::ifstream cgroups("/proc/self/cgroup");
  for (std::string line; std::getline(cgroups, line);) {
    if (line.starts_with("0::")) return read_number("/sys/fs/cgroup" + line.substr(3) + "/memory.max");
  }
  return std::nullopt;
}

}  // namespace wick
