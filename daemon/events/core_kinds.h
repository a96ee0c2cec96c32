// CPUs with several kinds of core, such as Intel's cpu_core and cpu_atom. Each kind has a PMU of its own.
//
// The kernel finds the right one for a generic event. It does not for a raw code, whose type is the number of
// the first PMU, and a model's own event would count something else on another kind of core.
#pragma once

#include <string>
#include <vector>

#include "base/cpu_set.h"
#include "daemon/events/event.h"

namespace wick {

struct CoreKind {
  std::string name;
  uint32_t type = 0;  // Of its events.
  CpuSet cpus;        // Those that are online.
};

// From the /sys below `root`. Empty where all cores are alike.
std::vector<CoreKind> read_core_kinds(const std::string& root = "");

// The only kind of core that has the event, or null.
const CoreKind* only_kind_with(const Event& event, const std::vector<CoreKind>& kinds);

// What to open on `cpu`. Where the core lacks the event, that is one which never counts.
perf_event_attr attributes_on(const Event& event, uint32_t cpu, const std::vector<CoreKind>& kinds);

}  // namespace wick
