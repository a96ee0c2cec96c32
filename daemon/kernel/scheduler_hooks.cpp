#include "daemon/kernel/scheduler_hooks.h"

#include <spdlog/spdlog.h>

#include "base/units.h"
#include "bpf/skeleton.h"

namespace wick {
namespace {

// arm64 plants and removes a kprobe with stop_machine(), which halts every CPU.
#ifdef __aarch64__
constexpr bool kKprobesStopTheMachine = true;
#else
constexpr bool kKprobesStopTheMachine = false;
#endif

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

void SchedulerHooks::want(bool waits, uint32_t counters) {
  wants_waits_ = waits;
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
  if (!switch_) switch_ = WICK_TRY(attach(skeleton.progs.on_switch));
  if (control.counters == 0) ++control.counter_generation;
  control.counters = counters_;
  if (resume_) control.threshold = threshold_.count();
  WICK_CHECK(iterate(skeleton.progs.adopt_threads));
  return {};
}

void SchedulerHooks::rest() {
  wick_control& control = programs_.control();
  control.threshold = 0;
  control.counters = 0;
  control.is_last_scan = 0;
  if (spares_cpus_) return;
  switch_.reset();
  waking_.reset();
  if (!kKprobesStopTheMachine || programs_.resume_hook() == programs_.skeleton().progs.on_resume)
    resume_.reset();
}

void SchedulerHooks::stop() {
  rest();
  switch_.reset();
  waking_.reset();
  resume_.reset();
}

void SchedulerHooks::set_threshold(std::chrono::nanoseconds threshold) {
  threshold_ = threshold;
  if (programs_.control().threshold != 0) programs_.control().threshold = threshold.count();
}

std::string SchedulerHooks::state() const {
  if (!wants_waits_) return "off";
  if (unavailable_) return fmt::format("unavailable: {}; {}", unavailable_->message, unavailable_->fix);
  return fmt::format("on; waits of {} or more are all recorded, and shorter ones estimated",
                     format_duration(threshold_));
}

}  // namespace wick
