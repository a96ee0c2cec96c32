#include "daemon/kernel/timers.h"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "bpf/skeleton.h"
#include "daemon/kernel/programs.h"

namespace wick {
namespace {

// The mapping is writable, and these fields are the daemon's.
wick_timer& timer_of(const Programs& programs, size_t cpu) {
  return const_cast<wick_timer&>(programs.cpus()[cpu].timer);
}

}  // namespace

Result<std::unique_ptr<Timers>> Timers::open(EventLoop& loop, const Programs& programs) {
  std::unique_ptr<Timers> timers(new Timers(loop, programs));
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.sample_period = 1'000'000'000;
  attributes.disabled = 1;
  const int program = bpf_program__fd(programs.skeleton().progs.on_timer);
  for (size_t cpu = 0; cpu < programs.cpus().size(); ++cpu) {
    Fd event(
        static_cast<int>(::syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
    if (!event && errno == ENODEV) continue;  // Offline.
    if (!event || ::ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program) != 0) {
      return fail_errno(fmt::format("cannot start the sampling timer on CPU {}", cpu),
                        "run as root, and allow perf_event_open in any seccomp profile");
    }
    timers->timers_.push_back({cpu, std::move(event)});
  }
  return timers;
}

void Timers::set_frequency(uint32_t frequency) {
  const uint32_t old = std::exchange(frequency_, frequency);
  if (old == frequency) return;
  loop_.cancel(next_dither_);
  for (const Timer& timer : timers_) {
    if (frequency == 0) ::ioctl(timer.event.get(), PERF_EVENT_IOC_DISABLE, 0);
    if (old != 0) continue;
    // The period comes first, so that the timer never waits for a stale one.
    __u64 period = 1'000'000'000 / frequency;
    timer_of(programs_, timer.cpu) = {};
    ::ioctl(timer.event.get(), PERF_EVENT_IOC_PERIOD, &period);
    ::ioctl(timer.event.get(), PERF_EVENT_IOC_ENABLE, 0);
  }
  if (frequency != 0) dither();
}

// Setting a period starts it afresh, so nothing is sampled just afterwards. That is harmless only at a random
// moment.
void Timers::dither() {
  const uint32_t usual = std::max(frequency_, 100U);
  const uint32_t periods = std::uniform_int_distribution(usual / 2, usual * 3 / 2)(random_);
  // Whole periods, or some of the load's phases would be swept more often than others.
  const int drift = std::uniform_int_distribution(2, 3)(random_) * (periods_ahead_ > 0 ? -1 : 1);
  periods_ahead_ +=
      drift - static_cast<int>(random_() % 2);  // On average half a period is cut off at the end.
  const auto length = std::chrono::nanoseconds(std::chrono::seconds(periods)) / frequency_;
  __u64 period = length.count() / (static_cast<int64_t>(periods) + drift);
  for (const Timer& timer : timers_) {
    if (::ioctl(timer.event.get(), PERF_EVENT_IOC_PERIOD, &period) != 0) continue;
    wick_timer& shared = timer_of(programs_, timer.cpu);
    shared.new_period = period;
    std::atomic_ref(shared.restarted)
        .store(std::chrono::nanoseconds(EventLoop::Clock::now().time_since_epoch()).count());
  }
  next_dither_ = loop_.after(length, [this] { dither(); });
}

}  // namespace wick
