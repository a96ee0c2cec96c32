// The daemon's settings, and reading them from YAML. The initialisers are the defaults.
#pragma once

#include <sys/sysinfo.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cpu_set.h"
#include "base/result.h"
#include "control/protocol.h"

namespace wick {

inline constexpr std::string_view kDefaultConfigFile = "/etc/wick/wickd.yaml";
inline constexpr uint32_t kMaxFrequency = 10'000;
inline constexpr std::chrono::nanoseconds kMinOffCpuThreshold = std::chrono::microseconds(1);
inline constexpr std::chrono::nanoseconds kMaxOffCpuThreshold = std::chrono::seconds(1);
inline constexpr std::chrono::nanoseconds kMinStall = std::chrono::milliseconds(1);
inline constexpr std::chrono::nanoseconds kMaxStall = std::chrono::seconds(1);
inline constexpr uint64_t kMinMemoryBudget = uint64_t{64} << 20;

// Past 256 possible CPUs it grows by what each takes, so that no other part has to shrink.
constexpr uint64_t auto_memory_budget(uint64_t cpus) {
  return (256 + (cpus > 256 ? (cpus - 256) * 3 / 10 + 1 : 0)) << 20;
}

// A process is profiled if any entry matches it. With no entries, the whole host is.
struct Targets {
  std::vector<pid_t> pids;           // With their descendants.
  std::vector<std::string> cgroups;  // Absolute paths of cgroup v2 folders.
  std::vector<std::string> comms;    // Globs.
  bool operator==(const Targets&) const = default;
};

struct SamplingConfig {
  uint32_t frequency = 99;
  bool adaptive = true;
  std::optional<CpuSet> cpus;  // No list means auto, which leaves isolated CPUs alone.
  bool follows_pids = false;   // For `wick record`: auto takes an isolated CPU once targets.pids runs there.
  std::optional<std::vector<std::string>> counters;  // For find_counter(). No list at all means auto.
  // For find_sampling_event(). One that has a counter's column takes the place of that counter.
  std::vector<std::string> events;
  bool rss_growth = true;  // Whether to sample page faults for it.
  bool operator==(const SamplingConfig&) const = default;
};

struct OffCpuConfig {
  bool enabled = true;
  // Longer waits are kept exactly, and shorter ones in proportion.
  std::chrono::nanoseconds threshold = std::chrono::milliseconds(10);
  // A wait this long is kept as an event, whatever the threshold.
  std::chrono::nanoseconds stall = std::chrono::milliseconds(50);
  bool files_and_peers = true;  // Whether to record what a wait was on.
  bool operator==(const OffCpuConfig&) const = default;
};

struct TriggersConfig {
  bool enabled = true;
  bool operator==(const TriggersConfig&) const = default;
};

struct SymbolsConfig {
  bool lines = true;  // Whether to read DWARF.
  bool operator==(const SymbolsConfig&) const = default;
};

struct BudgetConfig {
  double cpu = 0.01;  // Of the whole machine.
  uint64_t memory = auto_memory_budget(::get_nprocs_conf());
  std::optional<uint64_t> disk_per_day;  // None means auto.
  bool operator==(const BudgetConfig&) const = default;
};

struct StorageConfig {
  std::string directory = "/var/lib/wick";
  std::chrono::seconds rotate{60};
  uint64_t max_size = uint64_t{8} << 30;
  std::chrono::seconds max_age = std::chrono::days(30);
  bool operator==(const StorageConfig&) const = default;
};

struct Config {
  std::string socket{kDefaultSocket};
  Targets targets;
  SamplingConfig sampling;
  OffCpuConfig off_cpu;
  TriggersConfig triggers;
  SymbolsConfig symbols;
  BudgetConfig budget;
  StorageConfig storage;
  std::map<std::string, std::string> labels;
  bool operator==(const Config&) const = default;
};

// `name` stands for the text in error messages.
Result<Config> parse_config(std::string_view text, std::string_view name);
Result<Config> load_config(const std::string& path);

// Fails if `next` changes a key that takes effect only at start-up.
Result<> check_reloadable(const Config& running, const Config& next);

}  // namespace wick
