#include "daemon/kernel/kernel_costs.h"

#include <sched.h>

#include <algorithm>
#include <vector>

#include "daemon/kernel/host_cpus.h"
#include "daemon/kernel/timers.h"

namespace wick {

using std::chrono::nanoseconds;

namespace {

// Reading the clock would double it. `scripts/bench --only faults` measures it.
constexpr nanoseconds kFaultHook{100};

// The calling thread is confined to `cpu`.
Result<nanoseconds> measure_interrupt_on(uint32_t cpu) {
  // Long enough for an emulated machine to leave one interrupt before the next.
  constexpr nanoseconds kPeriod = std::chrono::milliseconds(2);
  constexpr size_t kInterrupts = 7;
  // For the CPU, since an event of one task makes the kernel patch its scheduler.
  const Fd timer = WICK_TRY(open_cpu_clock(cpu, kPeriod, true));

  // Each period holds one interrupt, which is its longest pause.
  std::vector<nanoseconds> pauses(kInterrupts);
  auto last = std::chrono::steady_clock::now();
  for (nanoseconds& longest : pauses) {
    for (const auto end = last + kPeriod; last < end;) {
      const auto now = std::chrono::steady_clock::now();
      longest = std::max(longest, now - std::exchange(last, now));
    }
  }
  std::ranges::sort(pauses);
  return pauses[kInterrupts / 3];  // Some periods also hold a tick of the scheduler.
}

}  // namespace

Result<nanoseconds> measure_interrupt(const CpuSet& sampled) {
  const CpuSet allowed = allowed_cpus();
  const CpuSet usable = in_both(allowed, sampled);
  uint32_t cpu = ::sched_getcpu();
  if (!usable.empty() && !usable.contains(cpu)) cpu = *usable.begin();
  allow_cpus({cpu});
  Result<nanoseconds> cost = measure_interrupt_on(cpu);
  allow_cpus(allowed);
  return cost;
}

KernelCosts kernel_costs(std::span<const wick_cpu> cpus, nanoseconds interrupt) {
  KernelCosts costs;
  for (const wick_cpu& cpu : cpus) {
    costs.samples += nanoseconds(cpu.nanoseconds[WICK_IN_TIMER] + cpu.nanoseconds[WICK_IN_EVENT]) +
                     interrupt * static_cast<int64_t>(cpu.busy_ticks);
    costs.waits += nanoseconds(cpu.nanoseconds[WICK_IN_WAKEUP] + cpu.nanoseconds[WICK_IN_RESUME]);
    costs.switches += nanoseconds(cpu.hook_nanoseconds);
    costs.faults += kFaultHook * static_cast<int64_t>(cpu.picked_faults * WICK_FAULT_STRIDE);
    costs.stalls += nanoseconds(cpu.stall_nanoseconds);
  }
  return costs;
}

}  // namespace wick
