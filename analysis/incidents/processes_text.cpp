// Processes in words, and as JSON.
#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>

#include "analysis/incidents/processes.h"
#include "analysis/reports/row_times.h"
#include "base/units.h"

namespace wick {
namespace {

using nlohmann::json;

json or_null(int64_t number) { return number != 0 ? json(number) : json(); }
json or_null(const std::string& text) { return text.empty() ? json() : json(text); }

std::string oom_text(const Process& process) {
  const int64_t size = process.last_rss != 0 ? process.last_rss : process.peak_rss;
  const std::string text = "was killed for lack of memory at " + format_size(size);
  return text + ", " + (process.memory_limit == 0 ? "as the host had run out" : process.limit_text());
}

}  // namespace

std::string signal_name(int64_t signal) {
  const char* const name = signal > 0 && signal < NSIG ? ::sigabbrev_np(static_cast<int>(signal)) : nullptr;
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

std::string Process::place_text() const {
  const std::string names = container.text();
  return names.empty() ? names : " in " + names;
}

std::string Process::limit_text() const {
  if (memory_used == 0) return "in a cgroup with a limit of " + format_size(memory_limit);
  return fmt::format("with its cgroup at {} of a limit of {}", format_size(memory_used),
                     format_size(memory_limit));
}

std::string Process::ending_text() const {
  if (is_running) return {};
  if (!ended) return "has gone, and its end was not seen";
  if (is_oom) return oom_text(*this);
  if (exit_code) return fmt::format("exited with code {}", *exit_code);
  std::string text = "was killed by " + signal_name(signal);
  if (sender_pid == 0) return text;
  return sender_pid == pid ? text + ", which it raised itself"
                           : fmt::format("{} from {} ({})", text, sender, sender_pid);
}

json sizes_json(std::span<const Process> processes) {
  constexpr size_t kMostPoints = 400;
  json all = json::array();
  for (const Process& process : processes) {
    json points = json::array();
    const size_t step = process.sizes.size() / kMostPoints + 1;
    for (std::span<const Size> rest = process.sizes; !rest.empty();
         rest = rest.subspan(std::min(step, rest.size()))) {
      const std::span<const Size> some = rest.first(std::min(step, rest.size()));
      points.push_back(
          {nanoseconds_of(some.front().span.first), std::ranges::max(some, {}, &Size::bytes).bytes});
    }
    points.push_back({nanoseconds_of(process.last_seen), process.last_rss});
    all.push_back({{"pid", process.pid},
                   {"comm", process.comm},
                   {"limit", process.memory_limit},
                   {"killed", process.signal != 0},
                   {"points", std::move(points)}});
  }
  return all;
}

json processes_json(const Report<ProcessTable>& report) {
  const ProcessTable& table = report.body;
  json fields = header_json(report.header);
  for (const char* list : {"processes", "storms", "deploys"}) fields[list] = json::array();
  const auto add = [&](const char* list, const std::string& host, json row) {
    if (table.has_several_hosts) row["host"] = host;
    fields[list].push_back(std::move(row));
  };
  for (const Process& one : table.processes) {
    add("processes", one.host,
        {{"pid", one.pid},
         {"ppid", one.ppid},
         {"comm", one.comm},
         {"exe", one.exe},
         {"build_id", one.build_id},
         {"container_name", or_null(one.container.container_name)},
         {"pod_name", or_null(one.container.pod_name)},
         {"namespace", or_null(one.container.pod_namespace)},
         {"started_ns", nanoseconds_of(one.started)},
         {"ended_ns", one.ended ? json(nanoseconds_of(*one.ended)) : json()},
         {"running", one.is_running},
         {"exit_code", one.exit_code ? json(*one.exit_code) : json()},
         {"signal", or_null(one.signal)},
         {"sender", one.sender_pid != 0 ? json{{"pid", one.sender_pid}, {"comm", one.sender}} : json()},
         {"oom", one.is_oom},
         {"peak_rss", or_null(one.peak_rss)},
         {"last_rss", or_null(one.last_rss)},
         {"memory_limit", or_null(one.memory_limit)},
         {"memory_used", or_null(one.memory_used)},
         {"text", one.ending_text()}});
  }
  for (const Storm& storm : table.storms) {
    add("storms", storm.host,
        {{"comm", storm.comm},
         {"ppid", or_null(storm.ppid)},
         {"start_ns", nanoseconds_of(storm.span.first)},
         {"duration_ns", storm.span.length().count()},
         {"exits", storm.exits},
         {"failed", storm.failed}});
  }
  for (const Deploy& deploy : table.deploys) {
    add("deploys", deploy.host,
        {{"comm", deploy.comm},
         {"exe", deploy.exe},
         {"time_ns", nanoseconds_of(deploy.started)},
         {"pid", deploy.pid},
         {"build_id", deploy.build_id},
         {"old_pid", deploy.old_pid},
         {"old_build_id", deploy.old_build_id}});
  }
  return fields;
}

}  // namespace wick
