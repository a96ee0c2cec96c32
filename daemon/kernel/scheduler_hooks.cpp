#include "daemon/kernel/scheduler_hooks.h"

#include <spdlog/spdlog.h>

#include "base/units.h"
#include "bpf/skeleton.h"

namespace wick {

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

Result<> SchedulerHooks::set(const OffCpuConfig& off_cpu, bool has_counters) {
  const sampler_bpf& skeleton = programs_.skeleton();
  wick_control& control = programs_.control();
  state_ = "off";
  if (!off_cpu.enabled) {
    control.threshold = 0;
    resume_.reset();
    waking_.reset();
  } else if (!resume_) {
    if (Result<Link> resume = attach_resume()) {
      waking_ = WICK_TRY(attach(skeleton.progs.on_waking));
      resume_ = std::move(*resume);
      ++control.wait_generation;
    } else {
      spdlog::warn("no off-CPU time: {}", resume.error().text());
      state_ = fmt::format("unavailable: {}; {}", resume.error().message, resume.error().fix);
    }
  }

  if (!resume_ && !has_counters) {
    switch_.reset();
    return {};
  }
  if (!switch_) switch_ = WICK_TRY(attach(skeleton.progs.on_switch));
  if (resume_) {
    control.threshold = off_cpu.threshold.count();
    state_ = fmt::format("on; waits of {} or more are exact", format_duration(off_cpu.threshold));
  }
  WICK_CHECK(iterate(skeleton.progs.adopt_threads));
  return {};
}

}  // namespace wick
