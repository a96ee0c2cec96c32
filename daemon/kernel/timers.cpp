#include "daemon/kernel/timers.h"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/clock.h"
#include "bpf/skeleton.h"
#include "daemon/events/catalog.h"
#include "daemon/kernel/programs.h"

namespace wick {
namespace {

// The mapping is writable, and these fields are the daemon's.
wick_timer& timer_of(const Programs& programs, size_t cpu) {
  return const_cast<wick_timer&>(programs.cpus()[cpu].timer);
}

Failure cannot_start(size_t cpu) {
  return fail_errno(fmt::format("cannot start the sampling timer on CPU {}", cpu),
                    "run as root, and allow perf_event_open in any seccomp profile; `wick doctor` says more");
}

}  // namespace

Result<Fd> open_cpu_clock(size_t cpu, std::chrono::nanoseconds period, bool is_enabled) {
  perf_event_attr attributes = event_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
  attributes.sample_period = period.count();
  attributes.disabled = is_enabled ? 0 : 1;
  Fd event(static_cast<int>(::syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event) return cannot_start(cpu);
  return event;
}

Timers::Timers(EventLoop& loop, const Programs& programs)
    : programs_(programs), timers_(programs.cpus().size()), next_dither_(loop) {}

Result<std::unique_ptr<Timers>> Timers::open(EventLoop& loop, const Programs& programs, const CpuSet& cpus) {
  std::unique_ptr<Timers> timers(new Timers(loop, programs));
  timers->place_on(cpus);
  if (timers->fault_) return Failure(*timers->fault_);
  return timers;
}

// An offline CPU is no error.
Result<> Timers::open_on(size_t cpu) {
  Result<Fd> event = open_cpu_clock(cpu, std::chrono::seconds(1), false);
  if (!event) return event.error().code == ENODEV ? Result<>() : Failure(event.error());
  if (::ioctl(event->get(), PERF_EVENT_IOC_SET_BPF, bpf_program__fd(programs_.skeleton().progs.on_timer)) !=
      0)
    return cannot_start(cpu);
  timers_[cpu] = {std::move(*event)};
  return {};
}

// A timer that refuses is closed, so that place_on() opens another.
void Timers::control(size_t cpu, unsigned long request, void* argument) {
  Fd& event = timers_[cpu].event;
  if (!event || ::ioctl(event.get(), request, argument) == 0) return;
  fault_ = cannot_start(cpu).value();
  event.reset();
}

void Timers::set_period(size_t cpu, uint64_t period) {
  control(cpu, PERF_EVENT_IOC_PERIOD, &period);
  wick_timer& shared = timer_of(programs_, cpu);
  shared.new_period = period;
  std::atomic_ref(shared.restarted).store(read_clock(CLOCK_MONOTONIC).count());
}

// The period comes first, so that the timer never waits for a stale one.
void Timers::start(size_t cpu) {
  timer_of(programs_, cpu) = {};
  set_period(cpu, 1'000'000'000 / frequency_);
  control(cpu, PERF_EVENT_IOC_ENABLE);
}

void Timers::set_frequency(uint32_t frequency) {
  const uint32_t old = std::exchange(frequency_, frequency);
  if (old == frequency) return;
  next_dither_.cancel();
  for (size_t cpu = 0; cpu < timers_.size(); ++cpu) {
    if (frequency == 0) control(cpu, PERF_EVENT_IOC_DISABLE);
    if (old == 0) start(cpu);
  }
  if (frequency != 0) dither();
}

// A timer without ticks may be slow, or throttled on an idle CPU. Its clock then still runs.
bool Timers::has_died(size_t cpu) {
  CpuTimer& timer = timers_[cpu];
  const uint64_t tick = std::atomic_ref(timer_of(programs_, cpu).next_tick).load();
  if (!timer.event || std::exchange(timer.tick_last_seen, tick) != tick) return false;
  std::array<uint64_t, 2> counts{};
  for (uint64_t& count : counts) std::ignore = ::read(timer.event.get(), &count, sizeof(count));
  return counts[0] == counts[1];
}

CpuSet Timers::place_on(const CpuSet& cpus) {
  CpuSet renewed;
  fault_.reset();
  for (uint32_t cpu = 0; cpu < timers_.size(); ++cpu) {
    Fd& event = timers_[cpu].event;
    if (!cpus.contains(cpu) || (frequency_ != 0 && has_died(cpu))) event.reset();
    if (event || !cpus.contains(cpu)) continue;
    if (const Result<> opened = open_on(cpu); !opened) fault_ = opened.error();
    if (frequency_ != 0) start(cpu);
    if (event) renewed.insert(cpu);
  }
  return renewed;
}

// Setting a period starts it afresh, so nothing is sampled just afterwards. That is harmless only at a random
// moment.
void Timers::dither() {
  const uint32_t usual = std::max(frequency_, 100U);
  const uint32_t periods = std::uniform_int_distribution(usual / 2, usual * 3 / 2)(random_);
  // Whole periods, or some of the load's phases would be swept more often than others.
  const int drift = std::uniform_int_distribution(2, 3)(random_) * (periods_ahead_ > 0 ? -1 : 1);
  // On average half a period is cut off at the end.
  periods_ahead_ += drift - static_cast<int>(random_() % 2);
  const auto length = std::chrono::nanoseconds(std::chrono::seconds(periods)) / frequency_;
  for (size_t cpu = 0; cpu < timers_.size(); ++cpu)
    set_period(cpu, length.count() / (static_cast<int64_t>(periods) + drift));
  next_dither_.set(length, [this] { dither(); });
}

}  // namespace wick
