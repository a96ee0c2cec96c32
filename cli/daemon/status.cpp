// `wick status`: what the daemon samples, what it has lost and what it costs.
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/daemon/controls.h"
#include "control/client.h"
#include "daemon/diagnosis/finding.h"

namespace wick {
namespace {

using Json = nlohmann::json;

std::string list_or(const std::vector<std::string>& items, std::string_view otherwise) {
  return items.empty() ? std::string(otherwise) : absl::StrJoin(items, ", ");
}

std::string describe_targets(const Json& targets) {
  std::vector<std::string> items;
  for (const Json& pid : targets.at("pids")) items.push_back("pid " + pid.dump());
  for (const Json& cgroup : targets.at("cgroups")) items.push_back("cgroup " + cgroup.get<std::string>());
  for (const Json& comm : targets.at("comms")) items.push_back("comm " + comm.get<std::string>());
  return list_or(items, "the whole host");
}

std::string describe_counts(const Json& counts) {
  std::vector<std::string> items;
  for (const auto& [cause, amount] : counts.items()) {
    if (amount != 0) items.push_back(fmt::format("{} {}", amount.dump(), cause));
  }
  return list_or(items, "none");
}

std::string describe_cost(const Json& status) {
  const double uptime = status.at("uptime_seconds");
  const auto share = [&](const char* part) {
    return 100 * status.at("cpu_seconds").at(part).get<double>() / uptime;
  };
  const auto size = [&](const char* part) { return format_size(status.at("memory_bytes").at(part)); };
  return fmt::format("daemon {:.2f}% of a core and {}; BPF {:.2f}% and {}", share("daemon"), size("daemon"),
                     share("bpf"), size("bpf"));
}

std::string describe_budget(const Json& budget) {
  return fmt::format("{:.3g}% of a core, {} of memory, {} a day", 100 * budget.at("cores").get<double>(),
                     format_size(budget.at("memory_bytes")), format_size(budget.at("disk_bytes_per_day")));
}

std::string describe_health(const Json& status) {
  std::vector<std::string> items;
  for (const HealthFinding& finding : status.at("findings").get<std::vector<HealthFinding>>())
    items.push_back(finding.check + ": " + finding.state);
  if (items.empty()) return "recording";
  return fmt::format("{} ({}); see `wick doctor`",
                     status.at("healthy") ? "recording, with limits" : "UNHEALTHY",
                     absl::StrJoin(items, "; "));
}

Result<> run_status(const DaemonArguments& given) {
  const Json status = WICK_TRY(given.daemon.ask({{"request", "status"}})).fields;
  if (given.json) return print_json(status);

  std::string text;
  const auto row = [&](std::string_view name, const std::string& value) {
    text += fmt::format("{:<14} {}\n", printable(name), printable(value));
  };
  row("daemon",
      fmt::format("wickd {}, pid {}, up {}", status.at("wick_version").get<std::string>(),
                  status.at("pid").dump(),
                  format_duration(std::chrono::seconds(status.at("uptime_seconds").get<int64_t>()))));
  row("health", describe_health(status));
  row("targets", describe_targets(status.at("targets")));
  row("directory", status.at("directory"));
  const std::string mode = describe_mode(status);
  row("frequency", mode.empty() ? status.at("frequency").dump() + " Hz" : mode);
  if (const std::string trace = describe_trace(status); !trace.empty()) row("trace", trace);
  row("samples", status.at("samples").dump());
  row("broken stacks", describe_counts(status.at("broken_stacks")));
  row("lost", describe_counts(status.at("lost")));
  row("cost", describe_cost(status));
  row("budget", describe_budget(status.at("budget")));
  for (const auto& [name, state] : status.at("features").items()) row(name, state);
  return print(text);
}

}  // namespace

Command status_command() {
  return daemon_command("status", "Show the daemon's health, sampling rate, losses and cost", run_status,
                        {"Check the daemon on another host", "wick --host web1 status"});
}

}  // namespace wick
