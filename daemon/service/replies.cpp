#include "daemon/service/replies.h"

#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/version.h"

namespace wick {
namespace {

double seconds(std::chrono::nanoseconds duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

nlohmann::json status_fields(const Config& config, std::chrono::nanoseconds uptime,
                             const Statistics& statistics, std::vector<HealthFinding> findings) {
  if (statistics.no_off_cpu)
    findings.push_back({Level::kWarning, "scheduler hooks", statistics.no_off_cpu->message, "no off-CPU time",
                        statistics.no_off_cpu->fix});
  const Targets& targets = config.targets;
  const KernelCosts& kernel = statistics.kernel_time;
  return {
      {"wick_version", version()},
      {"pid", ::getpid()},
      {"healthy", !has_failure(findings)},
      {"findings", findings},
      {"uptime_seconds", seconds(uptime)},
      {"directory", config.storage.directory},
      {"targets", {{"pids", targets.pids}, {"cgroups", targets.cgroups}, {"comms", targets.comms}}},
      {"cpus", {{"sampled", statistics.sampled_cpus}, {"left_alone", statistics.cpus_left_alone}}},
      {"frequency", statistics.pace.frequency},
      {"threshold_ns", statistics.pace.threshold.count()},
      {"stall_ns", config.off_cpu.stall.count()},
      {"off_cpu_share", 1.0},
      {"tracks_switches", statistics.pace.tracks_switches},
      {"limited_by", statistics.limit.empty() ? nlohmann::json() : nlohmann::json(statistics.limit)},
      {"budget",
       {{"cores", statistics.budget.cores},
        {"memory_bytes", config.budget.memory},
        {"disk_bytes_per_day", std::llround(statistics.budget.bytes_per_second * 86'400)}}},
      {"samples", statistics.samples},
      {"broken_stacks", statistics.broken},
      {"stack_copies", statistics.stack_copies},
      {"lost", statistics.lost},
      {"files", statistics.files},
      {"memory_evictions", statistics.memory_evictions},
      {"reduced_files", statistics.files_without_lines + statistics.files_without_table},
      {"worker_restarts", statistics.worker_restarts},
      {"cpu_seconds",
       {{"daemon", seconds(statistics.daemon_time)},
        {"bpf", seconds(kernel.samples + kernel.waits + kernel.switches + kernel.faults)}}},
      {"bpf_seconds",
       {{"samples", seconds(kernel.samples)},
        {"waits", seconds(kernel.waits)},
        {"switches", seconds(kernel.switches)},
        {"faults", seconds(kernel.faults)}}},
      {"memory_bytes", {{"daemon", statistics.daemon_bytes}, {"bpf", statistics.bpf_bytes}}},
      {"features", statistics.features},
  };
}

nlohmann::json profile_fields(const StoredProfile& profile) {
  return {{"name", profile.name},
          {"start_ns", profile.start.time_since_epoch().count()},
          {"duration_ns", profile.duration.count()},
          {"bytes", profile.bytes}};
}

}  // namespace wick
