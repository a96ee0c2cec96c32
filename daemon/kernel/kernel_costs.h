// The CPU time that Wick takes in the kernel, which the kernel books to whichever task it interrupts.
#pragma once

#include <chrono>
#include <span>

#include "base/cpu_set.h"
#include "base/result.h"
#include "bpf/shared.h"

namespace wick {

struct KernelCosts {
  std::chrono::nanoseconds samples{};  // With their interrupts, but for idle CPUs, where they delay nobody.
  std::chrono::nanoseconds waits{};    // The stacks of waits and wake-ups.
  std::chrono::nanoseconds switches{};
  std::chrono::nanoseconds stalls{};  // A part of `waits`.
  std::chrono::nanoseconds faults{};  // The hook on page faults. Their stacks are in `samples`.
};

// No program can time the interrupt that runs it. This thread therefore watches the clock for a few
// milliseconds under a bare timer, on a sampled CPU if it may run on one. The result differs tenfold between
// hardware and virtual machines.
Result<std::chrono::nanoseconds> measure_interrupt(const CpuSet& sampled);

// Since the programs were loaded.
KernelCosts kernel_costs(std::span<const wick_cpu> cpus, std::chrono::nanoseconds interrupt);

}  // namespace wick
