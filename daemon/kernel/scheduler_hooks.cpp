#include "daemon/kernel/scheduler_hooks.h"

#include <spdlog/spdlog.h>

#include <cmath>

#include "base/units.h"
#include "bpf/skeleton.h"

namespace wick {
namespace {

// In nanoseconds, as wick_control has it.
uint64_t spacing_of(double rate) { return rate > 0 ? std::llround(1e9 / rate) : 0; }

}  // namespace

Result<Link> SchedulerHooks::attach_resume() const {
  const bpf_program* hook = programs_.resume_hook();
  if (hook == programs_.skeleton().progs.on_resume) return attach(hook);
  // The compiler decides the function's name.
  for (const char* name :
       {"finish_task_switch.isra.0", "finish_task_switch", "finish_task_switch.constprop.0"}) {
    if (hook == nullptr) break;
    if (Link link(bpf_program__attach_kprobe(hook, true, name)); link) return link;
  }
  return fail("this kernel has neither the tracepoint sched_exit_tp nor a kprobe on finish_task_switch",
              "boot Linux 6.16 or later, or a kernel with CONFIG_KPROBE_EVENTS=y");
}

void SchedulerHooks::want(const OffCpuConfig& waits, uint32_t counters) {
  waits_ = waits;
  if (!is_started_) pace_.threshold = waits.threshold;
  counters_ = counters;
  unavailable_.reset();
}

// A kernel without a resume hook is no failure, here as in start().
Result<> SchedulerHooks::prepare(bool waits, bool counters) {
  if (!waits && !counters) return {};
  const sampler_bpf& skeleton = programs_.skeleton();
  Link resume = waits && !resume_ ? attach_resume().value_or(Link()) : Link();
  Link waking = (resume || resume_) && !waking_ ? WICK_TRY(attach(skeleton.progs.on_waking)) : Link();
  Link on_switch = switch_ ? Link() : WICK_TRY(attach(skeleton.progs.on_switch));
  WICK_CHECK(iterate(skeleton.progs.find_living_targets));  // As start() will.
  if (resume) resume_ = std::move(resume);
  if (waking) waking_ = std::move(waking);
  if (on_switch) switch_ = std::move(on_switch);
  return {};
}

Result<> SchedulerHooks::start() {
  const sampler_bpf& skeleton = programs_.skeleton();
  wick_control& control = programs_.control();
  if (!records_waits()) {
    control.threshold = 0;
    resume_.reset();
    waking_.reset();
  } else if (!resume_) {
    if (Result<Link> resume = attach_resume()) {
      resume_ = std::move(*resume);
    } else {
      spdlog::warn("no off-CPU time: {}", resume.error().text());
      unavailable_ = resume.error();
    }
  }

  if (!resume_ && counters_ == 0) {
    stop();
    return {};
  }
  if (resume_ && !waking_) waking_ = WICK_TRY(attach(skeleton.progs.on_waking));
  if (resume_ && control.threshold == 0) ++control.wait_generation;
  is_started_ = true;
  control.stall = waits_.stall.count();
  WICK_CHECK(track_switches());
  if (resume_) control.threshold = pace_.threshold.count();
  WICK_CHECK(iterate(skeleton.progs.adopt_threads));
  return {};
}

Result<> SchedulerHooks::track_switches() {
  wick_control& control = programs_.control();
  if (!pace_.tracks_switches) {
    control.counters = control.sees_switches = 0;
    if (!spares_cpus_) switch_.reset();
    return {};
  }
  if (!switch_) switch_ = WICK_TRY(attach(programs_.skeleton().progs.on_switch));
  control.sees_switches = 1;
  if (control.counters == 0) ++control.counter_generation;
  control.counters = counters_;
  return {};
}

void SchedulerHooks::stop() {
  wick_control& control = programs_.control();
  control.threshold = 0;
  control.counters = control.sees_switches = control.is_last_scan = 0;
  is_started_ = false;
  switch_.reset();
  waking_.reset();
  resume_.reset();
}

Result<> SchedulerHooks::set_pace(const Pace& pace) {
  wick_control& control = programs_.control();
  const bool tracked = std::exchange(pace_, pace).tracks_switches;
  if (control.threshold != 0) control.threshold = pace.threshold.count();
  control.stall_spacing = spacing_of(pace.stall_rate);
  control.idle_spacing = spacing_of(pace.idle_rate);
  if (!is_started_ || (tracked == pace.tracks_switches && tracked == (control.sees_switches != 0))) return {};
  WICK_CHECK(track_switches());
  // Counters alone have made no record for the threads that began meanwhile.
  if (pace.tracks_switches && !resume_) WICK_CHECK(iterate(programs_.skeleton().progs.adopt_threads));
  return {};
}

std::string SchedulerHooks::state() const {
  if (!waits_.enabled) return "off";
  if (unavailable_) return fmt::format("unavailable: {}; {}", unavailable_->message, unavailable_->fix);
  return fmt::format("on; waits of {} or more are all recorded, and shorter ones estimated",
                     format_duration(std::min(pace_.threshold, waits_.stall)));
}

}  // namespace wick
