// The parts of choose_auto_counters(): measuring, and judging the measurements.
#pragma once

#include <chrono>
#include <functional>

#include "daemon/events/event.h"

namespace wick {

// Reading a counter takes some tens of nanoseconds, unless a hypervisor traps it.
inline constexpr std::chrono::nanoseconds kMaxReadCost{300};

// How much longer a read takes than that of a software counter. Fails if the event counts nothing.
Result<std::chrono::nanoseconds> measure_read_cost(const Event& event);

using ReadCost = std::function<Result<std::chrono::nanoseconds>(const Event&)>;

AutoCounters choose_auto_counters(const ReadCost& read_cost);

}  // namespace wick
