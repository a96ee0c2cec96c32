#include "daemon/kernel/kernel_costs.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "daemon/kernel/programs.h"

namespace wick {

using std::chrono::nanoseconds;

nanoseconds measure_interrupt() {
  // Long enough for an emulated machine to leave one interrupt before the next.
  constexpr nanoseconds kPeriod = std::chrono::milliseconds(2);
  constexpr size_t kInterrupts = 7;
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.sample_period = kPeriod.count();
  // For the CPU, since an event of one task makes the kernel patch its scheduler.
  const Fd timer(static_cast<int>(
      ::syscall(SYS_perf_event_open, &attributes, -1, ::sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC)));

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

KernelCosts kernel_costs(const Programs& programs, nanoseconds interrupt) {
  KernelCosts costs;
  for (const wick_cpu& cpu : programs.cpus()) {
    costs.samples += nanoseconds(cpu.nanoseconds[WICK_IN_TIMER] + cpu.nanoseconds[WICK_IN_EVENT]) +
                     interrupt * static_cast<int64_t>(cpu.busy_ticks);
    costs.waits += nanoseconds(cpu.nanoseconds[WICK_IN_WAKEUP] + cpu.nanoseconds[WICK_IN_RESUME]);
    costs.switches += nanoseconds(cpu.hook_nanoseconds);
  }
  return costs;
}

}  // namespace wick
