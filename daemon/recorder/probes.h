// Everything that takes samples: the timers, the events and the scheduler's hooks. Runs on the loop's thread.
#pragma once

#include <memory>
#include <optional>

#include "daemon/budget/pace.h"
#include "daemon/kernel/perf_events.h"
#include "daemon/kernel/target_cpus.h"
#include "daemon/kernel/timers.h"
#include "daemon/recorder/cpu_choice.h"
#include "daemon/recorder/hook_schedule.h"
#include "daemon/recorder/statistics.h"
#include "daemon/window/window.h"

namespace wick {

class Probes {
 public:
  Probes(EventLoop& loop, const Programs& programs, const WallClock& clock,
         HookSchedule::LastDrain last_drain);

  // The first half of a change of configuration: all that can fail. What is recorded stays as it is.
  Result<std::optional<PerfEvents>> prepare(const Config& config);

  // The second half. `drain` takes the counts that belong in the old columns. It fails only the first time:
  // later, what cannot be started after all is a fault that is tried again.
  Result<> configure(const Config& config, std::optional<PerfEvents> events,
                     const std::function<void()>& drain);

  // The events slow down with the timers.
  void run(const Pace& pace);
  void stop();

  // Moves onto the CPUs that have come online since the last call, and off those that have been isolated.
  // Returns how many have come online.
  size_t follow_cpus();

  // What has been missed on CPUs that are or were left alone, since the last call.
  Losses take_unsampled();

  [[nodiscard]] HookSchedule& schedule() { return schedule_; }
  [[nodiscard]] const CpuSet& sampled_cpus() const { return cpus_.sampled; }
  [[nodiscard]] std::optional<Error> cpu_fault() const {
    return timers_->fault() ? timers_->fault() : events_fault_;
  }
  [[nodiscard]] bool records_waits() const { return hooks_.records_waits(); }
  [[nodiscard]] WindowSettings columns() const;
  void describe(Statistics& statistics) const;

 private:
  CpuSet move_to(const CpuChoice& choice);
  CpuChoice choose(const SamplingConfig& sampling);
  Result<> follow_targets();
  void open_missing_events();

  EventLoop& loop_;
  const Programs& programs_;
  SamplingConfig sampling_;
  std::optional<Pace> pace_;  // None while they are stopped.
  std::unique_ptr<Timers> timers_;
  std::optional<PerfEvents> events_;
  HostCpus host_;
  CpuChoice cpus_;
  std::unique_ptr<TargetCpus> target_cpus_;  // While a recording follows its targets.
  uint64_t late_cpus_ = 0;
  std::chrono::duration<double> unsampled_{};
  EventLoop::Clock::time_point unsampled_until_ = EventLoop::Clock::now();
  CpuSet cpus_without_events_;
  std::optional<Error> events_fault_;
  SchedulerHooks hooks_;
  HookSchedule schedule_;
};

}  // namespace wick
