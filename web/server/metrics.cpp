#include "web/server/metrics.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <ranges>

#include "analysis/query/daemon_source.h"
#include "control/client.h"
#include "control/push_progress.h"

namespace wick {
namespace {

using nlohmann::json;
using Labels = std::vector<std::pair<std::string, std::string>>;

class Exposition {
 public:
  Labels common;

  // A name that ends in _total is a counter.
  void add(const std::string& name, std::string_view help, double value, Labels labels = {}) {
    std::string& text = families_["wick_" + name];
    if (text.empty())
      text = fmt::format("# HELP wick_{0} {1}\n# TYPE wick_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    labels.insert(labels.end(), common.begin(), common.end());
    std::string list;
    for (const auto& [key, label] : labels) {
      list += fmt::format(R"({}{}="{}")", list.empty() ? '{' : ',', key,
                          absl::StrReplaceAll(label, {{"\\", R"(\\)"}, {"\"", R"(\")"}, {"\n", R"(\n)"}}));
    }
    text += fmt::format("wick_{}{}{} {}\n", name, list, list.empty() ? "" : "}", value);
  }

  // A line for each field of an object.
  void add_each(const std::string& name, std::string_view help, const json& values,
                const std::string& label) {
    for (const auto& [key, value] : values.items()) add(name, help, value, {{label, key}});
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, lines] : families_) all += lines;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

double seconds_of(std::chrono::nanoseconds time) { return std::chrono::duration<double>(time).count(); }

void add_sampling(const json& status, Exposition& out) {
  const double samples = status.at("samples");
  double whole = samples;
  for (const json& broken : status.at("broken_stacks")) whole -= broken.get<double>();
  out.add("info", "The daemon's version.", 1, {{"version", status.at("wick_version")}});
  out.add("healthy", "Whether the daemon finds nothing that stops it from recording.",
          status.value("healthy", true) ? 1 : 0);
  out.add("paused", "Whether sampling is paused.", status.value("paused", false) ? 1 : 0);
  out.add("uptime_seconds", "Time since the daemon started.", status.at("uptime_seconds"));
  out.add("frequency_hertz", "Samples per second on each CPU.", status.at("frequency"));
  out.add("off_cpu_threshold_seconds", "Waits of at least this length are all recorded.",
          status.at("threshold_ns").get<double>() / 1e9);
  out.add("off_cpu_hooks_ratio", "The share of the time in which waits are recorded.",
          status.at("off_cpu_share"));
  for (const char* const budget : {"cpu", "disk_per_day"})
    out.add("limited", "Whether this budget is lowering the rate.", status.at("limited_by") == budget ? 1 : 0,
            {{"budget", budget}});
  out.add("samples_total", "CPU samples taken.", samples);
  out.add("whole_stacks_total", "CPU samples whose stack is whole, down to its root.", whole);
  out.add_each("broken_stacks_total", "CPU samples whose stack is not whole.", status.at("broken_stacks"),
               "reason");
  out.add_each("lost_total", "What could not be recorded.", status.at("lost"), "cause");
  out.add("worker_restarts_total", "Symbolizer processes that died or hung.", status.at("worker_restarts"));
}

void add_costs(const json& status, const std::vector<StoredProfile>& stored, Exposition& out) {
  const json& budget = status.at("budget");
  out.add_each("cpu_seconds_total", "CPU time that profiling has cost.", status.at("cpu_seconds"), "part");
  out.add("cpu_budget_cores", "The CPU budget, in CPU seconds per second.", budget.at("cores"));
  out.add_each("memory_bytes", "Memory in use.", status.at("memory_bytes"), "part");
  out.add("memory_budget_bytes", "The memory budget.", budget.at("memory_bytes"));

  double all = 0;
  double recent = 0;
  std::chrono::nanoseconds covered{};
  for (const StoredProfile& file : stored | std::views::reverse) {
    all += static_cast<double>(file.bytes);
    if (covered >= std::chrono::hours(1)) continue;
    recent += static_cast<double>(file.bytes);
    covered += file.duration;
  }
  out.add("disk_daily_bytes", "The disk space that a day would take, estimated from the last hour.",
          covered.count() > 0 ? recent * 86'400 / seconds_of(covered) : 0);
  out.add("disk_daily_budget_bytes", "The disk budget for a day.", budget.at("disk_bytes_per_day"));
  out.add("stored_bytes", "The size of all stored profiles.", all);
  if (!stored.empty())
    out.add("last_window_timestamp_seconds", "The end of the newest stored window.",
            seconds_of(stored.back().end().time_since_epoch()));
}

Result<> add_daemon(const DaemonLink& daemon, Exposition& out) {
  const json status = WICK_TRY(daemon.ask({{"request", "status"}})).fields;
  const std::vector<StoredProfile> stored = WICK_TRY(DaemonSource(daemon).list());
  try {
    add_sampling(status, out);
    add_costs(status, stored, out);
  } catch (const json::exception& error) {
    return fail(error.what());
  }
  return {};
}

void add_pusher(const PushProgress& progress, Exposition& out) {
  const auto add = [&out](const char* name, const char* help, uint64_t count) {
    out.add(name, help, static_cast<double>(count));
  };
  const auto lag =
      std::chrono::system_clock::now() - WallTime(std::chrono::nanoseconds(progress.pushed_until_ns));
  out.common = {{"store", progress.store}};
  out.add("push_lag_seconds", "For how long the oldest window has waited, or since `wick push` last checked.",
          std::max(0.0, seconds_of(lag)));
  add("push_waiting_windows", "Windows that wait to be pushed.", progress.waiting_windows);
  add("push_windows_total", "Windows pushed.", progress.pushed_windows);
  add("push_lost_windows_total", "Windows that were damaged, or deleted before they were pushed.",
      progress.lost_windows);
  add("push_accepted_profiles_total", "Profiles that the server accepted.", progress.accepted_profiles);
  add("push_refused_profiles_total", "Profiles that the server refused permanently.",
      progress.refused_profiles);
  add("push_failed_requests_total", "Requests that will be tried again.", progress.failed_requests);
  add("push_accepted_bytes_total", "The size of the requests that the server accepted.",
      progress.accepted_bytes);
}

}  // namespace

std::string metrics_text(const Daemons& daemons, const std::string& push_state) {
  Exposition out;
  const std::vector<Result<>> reached = connect_all(daemons);
  for (size_t i = 0; i < daemons.size(); ++i) {
    if (daemons[i].address().is_remote()) out.common = {{"host", daemons[i].address().host}};
    out.add("up", "Whether the daemon answers.", reached[i] && add_daemon(daemons[i], out) ? 1 : 0);
  }
  if (push_state.empty()) return out.text();
  for (const PushProgress& progress : read_progress(push_state)) add_pusher(progress, out);
  return out.text();
}

}  // namespace wick
