// Opening events on a CPU, and trying them out on the calling thread to learn what this machine offers.
#pragma once

#include <string_view>

#include "daemon/events/core_kinds.h"

namespace wick {

inline constexpr std::string_view kNoPmu = "this machine has no PMU, as in most virtual machines";

// Whether the kernel drives a performance monitoring unit in the CPU's cores. Needs no privilege.
bool has_pmu();

// For every task on the CPU, enabled and close-on-exec. It only counts if `sample_period` is 0.
// The error's code is ENODEV if the CPU is offline, and only then.
Result<Fd> open_event(const Event& event, int cpu, const std::vector<CoreKind>& kinds,
                      uint64_t sample_period);

// Counts the calling thread, in user mode alone if it may not count more. The error's code is EACCES if it
// may count nothing.
Result<Fd> open_on_this_thread(const Event& event);

// For the thread's own writes to the byte there. It is not enabled yet. On failure the error holds only
// its code.
Result<Fd> open_watchpoint(pid_t thread, uint64_t address);

}  // namespace wick
