#include "analysis/incidents/process_events.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/units.h"

namespace wick {
namespace {

using Kind = ProcessEvent::Kind;

constexpr size_t kMostEvents = 1000;
constexpr size_t kBuildIdDigits = 12;

}  // namespace

std::string storm_text(const Storm& storm) {
  return fmt::format("{} ran {} times in {}{}{}", storm.comm, storm.exits,
                     format_duration(storm.span.length()),
                     storm.ppid != 0 ? fmt::format(", started by {}", storm.ppid) : "",
                     storm.failed != 0 ? fmt::format(", and failed {} times", storm.failed) : "");
}

std::string deploy_text(const Deploy& deploy) {
  return fmt::format("{} ({}) was deployed, from build {} to {}", deploy.comm, deploy.pid,
                     deploy.old_build_id.substr(0, kBuildIdDigits),
                     deploy.build_id.substr(0, kBuildIdDigits));
}

ProcessEvents events_of(const ProcessTable& table) {
  std::vector<ProcessEvent> events;
  for (const Process& process : table.processes) {
    const auto add = [&](Kind kind, WallTime time, const std::string& what) {
      events.push_back({kind,
                        {time, time},
                        process.pid,
                        process.comm,
                        fmt::format("{} ({}) {}", process.comm, process.pid, what)});
    };
    if (process.started >= table.summary.start) add(Kind::kStart, process.started, "started");
    if (process.ended)
      add(process.signal != 0 ? Kind::kKill : Kind::kExit, *process.ended, process.ending_text());
  }
  size_t unlisted = 0;
  for (const Storm& storm : table.storms) {
    if (storm.exits > kMostBriefLives) {
      events.push_back({Kind::kStorm, storm.span, 0, storm.comm, storm_text(storm)});
    } else {
      unlisted += std::max<int64_t>(storm.exits, 0);
    }
  }
  for (const Deploy& deploy : table.deploys)
    events.push_back(
        {Kind::kDeploy, {deploy.started, deploy.started}, deploy.pid, deploy.comm, deploy_text(deploy)});
  std::ranges::stable_sort(events, {},
                           [](const ProcessEvent& event) { return std::pair(event.kind, event.span.first); });
  const size_t all = events.size();
  if (all > kMostEvents) {
    // Of the kind that is cut, those from all over the range, or it would seem to have stopped.
    const auto alike = std::ranges::equal_range(events, events[kMostEvents].kind, {}, &ProcessEvent::kind);
    const std::span room(alike.begin(), events.begin() + kMostEvents);
    for (ptrdiff_t i = 1; i < std::ssize(room); ++i)
      room[i] = alike[i * std::ssize(alike) / std::ssize(room)];
    events.resize(kMostEvents);
  }
  return {std::move(events), all + unlisted};
}

nlohmann::json events_json(std::vector<ProcessEvent> events) {
  constexpr std::array kNames{"kill", "deploy", "storm", "exit", "start"};
  std::ranges::stable_sort(events, {}, [](const ProcessEvent& event) { return event.span.first; });
  nlohmann::json list = nlohmann::json::array();
  for (const ProcessEvent& event : events) {
    list.push_back({{"kind", kNames[static_cast<size_t>(event.kind)]},
                    {"start_ns", event.span.first.time_since_epoch().count()},
                    {"duration_ns", event.span.length().count()},
                    {"pid", event.pid},
                    {"comm", event.comm},
                    {"text", event.text}});
  }
  return list;
}

}  // namespace wick
