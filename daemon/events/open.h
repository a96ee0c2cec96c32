// Trying events out on the calling thread, to learn what this machine offers.
#pragma once

#include <string_view>

#include "daemon/events/event.h"

namespace wick {

inline constexpr std::string_view kNoPmu = "this machine has no PMU, as in most virtual machines";

// Whether the kernel drives a performance monitoring unit in the CPU's cores. Needs no privilege.
bool has_pmu();

// Counts the calling thread, in user mode alone if it may not count more. The error's code is EACCES if it
// may count nothing.
Result<Fd> open_on_this_thread(const Event& event);

}  // namespace wick
