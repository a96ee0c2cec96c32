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

Result<std::optional<PerfEvents>> Probes::prepare(const Config& config) {
  const SamplingConfig& sampling = config.sampling;
  const CpuSet cpus = choose(sampling).sampled;
  if (host_.online.empty()) return fail("cannot read /sys/devices/system/cpu/online", "mount /sys");
  if (cpus.empty()) {
    return fail("none of the CPUs to sample is online",
                fmt::format("list some of {} in sampling.cpus or --cpus", format_cpus(host_.online)));
  }
  if (!timers_) timers_ = WICK_TRY(Timers::open(loop_, programs_, cpus));
  std::optional<PerfEvents> events;
  if (!events_ || sampling.counters != sampling_.counters || sampling.events != sampling_.events)
    events = WICK_TRY(PerfEvents::open(programs_, sampling, cpus));
  const std::optional<PerfEvents>& coming = events ? events : events_;
  if (events_ && schedule_.is_running() && !schedule_.is_stopping())
    WICK_CHECK(hooks_.prepare(config.off_cpu.enabled, !coming->counter_columns().empty()));
  return events;
}

Result<> Probes::configure(const Config& config, std::optional<PerfEvents> events,
                           const std::function<void()>& drain) {
  const bool is_first = !events_;
  if (events) {
    if (events_) events_->stop();
    drain();
    events_ = std::move(events);
    events_->set_enabled(pace_.has_value());
    Result<> started = events_->start();
    if (!started && is_first) return started;
    if (!started) cpus_without_events_ = cpus_.sampled;
  }
  sampling_ = config.sampling;
  move_to(choose(sampling_));
  if (sampling_.follows_pids && !config.targets.pids.empty()) WICK_CHECK(follow_targets());
  hooks_.want(config.off_cpu.enabled, events_->counter_columns().size());
  if (is_first) hooks_.set_threshold(config.off_cpu.threshold);
  // The first time, so that a failure ends the start.
  if (is_first) return hooks_.start();
  if (!schedule_.is_running() || schedule_.is_stopping()) return {};
  if (const Result<> started = hooks_.start(); !started)
    spdlog::error("threads that exist already may lack off-CPU time: {}", started.error().text());
  return {};
}

void Probes::run(const Pace& pace) {
  if (!std::exchange(pace_, pace)) events_->set_enabled(true);
  programs_.control().event_stride = std::max(1U, sampling_.frequency / pace.frequency);
  hooks_.set_threshold(pace.threshold);
  schedule_.set_duty(pace.duty);
  timers_->set_frequency(pace.frequency);
  open_missing_events();
}

void Probes::stop() {
  if (!std::exchange(pace_, std::nullopt)) return;
  timers_->set_frequency(0);
  events_->set_enabled(false);
  schedule_.set_duty(0);
}

CpuChoice Probes::choose(const SamplingConfig& sampling) {
  host_ = read_host_cpus(host_);
  return choose_cpus(host_, sampling.cpus, target_cpus_ ? target_cpus_->cpus() : CpuSet());
}

// Returns the CPUs that have got a new timer. Each is left alone for as long as it has no counters to read.
CpuSet Probes::move_to(const CpuChoice& choice) {
  const CpuChoice old = std::exchange(cpus_, choice);
  CpuSet in_either = old.left_alone;
  in_either.insert(choice.left_alone.begin(), choice.left_alone.end());
  programs_.leave_alone(in_either);
  for (const uint32_t cpu : without(choice.left_alone, old.left_alone)) events_->close(cpu);
  CpuSet renewed = timers_->place_on(choice.sampled);
  cpus_without_events_.insert(renewed.begin(), renewed.end());
  cpus_without_events_ = in_both(cpus_without_events_, choice.sampled);
  open_missing_events();
  programs_.leave_alone(choice.left_alone);
  hooks_.spare_cpus(!choice.left_alone.empty());
  return renewed;
}

void Probes::open_missing_events() {
  if (!pace_) return;
  events_fault_.reset();
  if (cpus_without_events_.empty()) return;
  const std::vector<CoreKind> kinds = read_core_kinds();  // Anew, since they list only CPUs that are online.
  for (const uint32_t cpu : std::exchange(cpus_without_events_, {})) {
    const Result<> reopened = events_->reopen(cpu, kinds);
    if (reopened || reopened.error().code == ENODEV) continue;  // Offline again.
    cpus_without_events_.insert(cpu);
    events_fault_ = {fmt::format("on CPU {}: {}", cpu, reopened.error().message), reopened.error().fix};
  }
}

Result<> Probes::follow_targets() {
  if (target_cpus_ || cpus_.is_listed || cpus_.left_alone.empty()) return {};
  const auto follow = [this] {
    const CpuSet added = move_to(choose(sampling_));
    if (!added.empty())
      spdlog::info("also sampling the isolated CPU {}, where the program runs", format_cpus(added));
    return added.size();
  };
  target_cpus_ = WICK_TRY(TargetCpus::watch(loop_, programs_, [this, follow] { late_cpus_ += follow(); }));
  follow();
  return {};
}

size_t Probes::follow_cpus() {
  const CpuSet left_alone = cpus_.left_alone;
  const CpuSet cpus = without(move_to(choose(sampling_)), left_alone);
  for (const uint32_t cpu : cpus) spdlog::info("CPU {} has come online, and is sampled", cpu);
  return cpus.size();
}

// Rounded up, so that the shortest recording says it too. Where the targets are followed, none ran there.
Losses Probes::take_unsampled() {
  const EventLoop::Clock::time_point now = EventLoop::Clock::now();
  const EventLoop::Clock::duration elapsed = now - std::exchange(unsampled_until_, now);
  if (pace_ && !target_cpus_) unsampled_ += elapsed * cpus_.left_alone.size();
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(unsampled_);
  unsampled_ -= seconds;
  Losses lost;
  if (seconds.count() > 0) lost["unsampled_cpu_seconds"] = seconds.count();
  if (late_cpus_ > 0) lost["late_cpus"] = std::exchange(late_cpus_, 0);
  return lost;
}

WindowSettings Probes::columns() const {
  return {.has_waits = hooks_.records_waits(),
          .counters = events_->counter_columns(),
          .events = events_->event_columns()};
}

void Probes::describe(Statistics& statistics) const {
  std::map<std::string, std::string>& features = statistics.features;
  statistics.sampled_cpus = cpus_.sampled;
  statistics.cpus_left_alone = cpus_.left_alone;
  features["cpus"] = cpus_.state();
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
