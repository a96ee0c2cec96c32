#include "daemon/recorder/probes.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace wick {

Probes::Probes(EventLoop& loop, const Programs& programs, const WallClock& clock,
               HookSchedule::LastDrain last_drain)
    : loop_(loop),
      programs_(programs),
      hooks_(programs),
      schedule_(loop, hooks_, clock, std::move(last_drain)) {}

Result<std::optional<PerfEvents>> Probes::prepare(const SamplingConfig& sampling) {
  if (!timers_) timers_ = WICK_TRY(Timers::open(loop_, programs_));
  if (events_ && sampling.counters == sampling_.counters && sampling.events == sampling_.events)
    return std::nullopt;
  return WICK_TRY(PerfEvents::open(programs_, sampling));
}

Result<> Probes::configure(const Config& config, std::optional<PerfEvents> events,
                           const std::function<void()>& drain) {
  const bool is_first = !events_;
  if (events) {
    if (events_) events_->stop();
    drain();
    events_ = std::move(events);
    events_->set_enabled(pace_.has_value());
    WICK_CHECK(events_->start());
  }
  sampling_ = config.sampling;
  hooks_.want(config.off_cpu.enabled, events_->counter_columns().size());
  if (is_first) hooks_.set_threshold(config.off_cpu.threshold);
  // The first time, so that a failure ends the start.
  if (is_first || (schedule_.is_running() && !schedule_.is_stopping())) return hooks_.start();
  return {};
}

void Probes::run(const Pace& pace) {
  if (!std::exchange(pace_, pace)) events_->set_enabled(true);
  programs_.control().event_stride = std::max(1U, sampling_.frequency / pace.frequency);
  hooks_.set_threshold(pace.threshold);
  schedule_.set_duty(pace.duty);
  timers_->set_frequency(pace.frequency);
}

void Probes::stop() {
  if (!std::exchange(pace_, std::nullopt)) return;
  timers_->set_frequency(0);
  events_->set_enabled(false);
  schedule_.set_duty(0);
}

size_t Probes::follow_cpus() {
  const std::vector<size_t> cpus = timers_->follow_cpus();
  for (const size_t cpu : cpus) {
    spdlog::info("CPU {} has come online, and is sampled", cpu);
    cpus_without_events_.insert(cpu);
  }
  if (!pace_) return 0;
  events_fault_.reset();
  for (const size_t cpu : std::exchange(cpus_without_events_, {})) {
    const Result<> reopened = events_->reopen(cpu);
    if (reopened || reopened.error().code == ENODEV) continue;  // Offline again.
    cpus_without_events_.insert(cpu);
    events_fault_ = {fmt::format("on CPU {}: {}", cpu, reopened.error().message), reopened.error().fix};
  }
  return cpus.size();
}

WindowSettings Probes::columns() const {
  return {.has_waits = hooks_.records_waits(),
          .counters = events_->counter_columns(),
          .events = events_->event_columns()};
}

void Probes::describe(Statistics& statistics) const {
  std::map<std::string, std::string>& features = statistics.features;
  features["off_cpu"] = hooks_.state();
  statistics.no_off_cpu = hooks_.unavailable();
  features["counters"] = events_->counters_state();
  features["events"] = events_->events_state();
  if (!pace_ || pace_->duty == 1) return;
  if (hooks_.records_waits())
    features["off_cpu"] = fmt::format("on for {:.0f}% of the time; switches cost more than budget.cpu allows",
                                      100 * pace_->duty);
  if (!events_->counter_columns().empty())
    features["counters"] = "suspended: switches cost more than budget.cpu allows";
}

}  // namespace wick
