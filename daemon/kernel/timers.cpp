#include "daemon/kernel/timers.h"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/skeleton.h"
#include "daemon/kernel/programs.h"

namespace wick {
namespace {

__u64 period_of(uint32_t frequency) { return 1'000'000'000 / frequency; }

}  // namespace

Result<Timers> Timers::start(const Programs& programs, uint32_t frequency) {
  Timers timers(programs);
  programs.control().period = period_of(frequency);
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.sample_period = period_of(frequency);
  const int program = bpf_program__fd(programs.skeleton().progs.on_timer);
  for (size_t cpu = 0; cpu < programs.cpus().size(); ++cpu) {
    Fd event(
        static_cast<int>(::syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
    if (!event && errno == ENODEV) continue;  // Offline.
    if (!event || ::ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program) != 0) {
      return fail_errno(fmt::format("cannot start the sampling timer on CPU {}", cpu),
                        "run as root, and allow perf_event_open in any seccomp profile");
    }
    timers.events_.push_back(std::move(event));
  }
  return timers;
}

Result<> Timers::set_frequency(uint32_t frequency) {
  __u64 period = period_of(frequency);
  if (period == programs_->control().period) return {};
  for (const Fd& event : events_) {
    if (::ioctl(event.get(), PERF_EVENT_IOC_PERIOD, &period) != 0)
      return fail_errno("cannot change the rate");
  }
  programs_->control().period = period;
  return {};
}

}  // namespace wick
