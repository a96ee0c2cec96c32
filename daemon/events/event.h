// The events that Wick can count or sample on: finding them by name, and opening them.
//
// Finding an event does not ask the kernel, so a name that is found may still be one that this machine lacks.
#pragma once

#include <linux/perf_event.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace wick {

inline constexpr size_t kMaxCounters = 8;
inline constexpr size_t kMaxSamplingEvents = 8;

struct Event {
  std::string name;              // Without the period. An alias becomes perf's usual name: "page-faults".
  std::string column;            // "page_faults". Never one of Wick's own columns.
  perf_event_attr attributes{};  // Only size, type, config* and exclude_*.
  uint64_t period = 0;           // Events between two stacks. The event's default, unless one was given.
  bool is_raw_code = false;
};

// Takes perf's generic names, raw codes such as r01c2, and libpfm4's names with their unit masks. A final :u
// or :k counts only in user or kernel mode. Letter case does not matter, and _ may stand for -.
Result<Event> find_counter(std::string_view name);

// NAME[:PERIOD]. A period so short that its interrupts would flood the machine is an error.
Result<Event> find_sampling_event(std::string_view name_and_period);

// Each appends `name`, unless it is unknown, repeats an earlier event or is one too many.
Result<> add_counter(std::vector<std::string>& counters, const std::string& name);
Result<> add_sampling_event(std::vector<std::string>& events, const std::string& name);

struct AutoCounters {
  std::vector<Event> counters;
  std::string state;  // For `wick status`: the counters' names, or "none: " and the reason.
};

// Cycles and instructions, where they exist and are cheap enough to read at every context switch.
// Times about a thousand reads on the calling thread.
AutoCounters choose_auto_counters();

// Its judgement, of the costs that `read_cost` gives.
using ReadCost = std::function<Result<std::chrono::nanoseconds>(const Event&)>;
AutoCounters choose_auto_counters(const ReadCost& read_cost);

// Reading a counter takes some tens of nanoseconds, unless a hypervisor traps it.
inline constexpr std::chrono::nanoseconds kMaxReadCost{300};

// How much longer a read takes than that of a software counter. Fails if the event counts nothing.
Result<std::chrono::nanoseconds> measure_read_cost(const Event& event);

}  // namespace wick
