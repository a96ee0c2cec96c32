// The CPU time that Wick takes in the kernel, which the kernel books to whichever task it interrupts.
#pragma once

#include <chrono>

#include "base/cpu_set.h"
#include "base/result.h"

namespace wick {

class Programs;

struct KernelCosts {
  std::chrono::nanoseconds
      samples{};  // With their interrupts, except those of idle CPUs, which delay nobody.
  std::chrono::nanoseconds waits{};
  std::chrono::nanoseconds switches{};
};

// No program can time the interrupt that runs it. This thread therefore watches the clock for a few
// milliseconds under a bare timer, on a sampled CPU if it may run on one. The result differs tenfold between
// hardware and virtual machines.
Result<std::chrono::nanoseconds> measure_interrupt(const CpuSet& sampled);

// Since the programs were loaded.
KernelCosts kernel_costs(const Programs& programs, std::chrono::nanoseconds interrupt);

}  // namespace wick
