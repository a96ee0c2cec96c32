// The CPU time that Wick takes in the kernel, which the kernel books to whichever task it interrupts.
#pragma once

#include <chrono>

namespace wick {

class Programs;

struct KernelCosts {
  std::chrono::nanoseconds
      samples{};  // With their interrupts, except those of idle CPUs, which delay nobody.
  std::chrono::nanoseconds waits{};
  std::chrono::nanoseconds switches{};
};

// No program can time the interrupt that runs it. This thread therefore watches the clock for a few
// milliseconds under a bare timer. The result differs tenfold between hardware and virtual machines.
std::chrono::nanoseconds measure_interrupt();

// Since the programs were loaded.
KernelCosts kernel_costs(const Programs& programs, std::chrono::nanoseconds interrupt);

}  // namespace wick
