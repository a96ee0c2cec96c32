#include "daemon/service/replies.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/version.h"

namespace wick {
namespace {

double seconds(std::chrono::nanoseconds duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

nlohmann::json status_fields(const Config& config, WallTime started, const Statistics& statistics) {
  const Targets& targets = config.targets;
  return {
      {"wick_version", version()},
      {"pid", ::getpid()},
      {"uptime_seconds", seconds(std::chrono::system_clock::now() - started)},
      {"directory", config.storage.directory},
      {"targets", {{"pids", targets.pids}, {"cgroups", targets.cgroups}, {"comms", targets.comms}}},
      {"frequency", config.sampling.frequency},
      {"paused", false},
      {"samples", statistics.samples},
      {"broken_stacks", statistics.broken},
      {"stack_copies", statistics.stack_copies},
      {"lost", statistics.lost},
      {"files", statistics.files},
      {"worker_restarts", statistics.worker_restarts},
      {"cpu_seconds", {{"daemon", seconds(statistics.daemon_time)}, {"bpf", seconds(statistics.bpf_time)}}},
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

nlohmann::json list_fields(std::span<const StoredProfile> profiles) {
  nlohmann::json list = nlohmann::json::array();
  for (const StoredProfile& profile : profiles) list.push_back(profile_fields(profile));
  return {{"profiles", std::move(list)}};
}

}  // namespace wick
