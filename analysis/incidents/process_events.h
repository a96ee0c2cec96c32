// What happened to processes, for drawing on a timeline.
#pragma once

#include "analysis/incidents/processes.h"

namespace wick {

struct ProcessEvent {
  // From the most to the least telling. A kill is an end by any signal.
  enum class Kind : uint8_t { kKill, kDeploy, kStorm, kExit, kStart };

  Kind kind = Kind::kStart;
  TimeSpan span;  // Only a storm has a length.
  int64_t pid = 0;
  std::string comm;
  std::string text;
};

struct ProcessEvents {
  std::vector<ProcessEvent> events;  // At most 1,000, the most telling first.
  size_t all = 0;
};

ProcessEvents events_of(const ProcessTable& table);

std::string storm_text(const Storm& storm);
std::string deploy_text(const Deploy& deploy);

// [{kind, start_ns, duration_ns, pid, comm, text}], in time order.
nlohmann::json events_json(std::vector<ProcessEvent> events);

}  // namespace wick
