#include "daemon/kernel/fault_hooks.h"

#include "bpf/skeleton.h"
#include "daemon/events/open.h"
#include "daemon/kernel/perf_events.h"

namespace wick {

Result<> FaultHooks::attach_tracepoints() {
  if (!links_.empty()) return {};
  std::vector<Link> links;
  for (const char* name : {"page_fault_user", "page_fault_kernel"}) {
    if (!links.emplace_back(bpf_program__attach_raw_tracepoint(programs_.skeleton().progs.on_fault, name)))
      return fail_errno(std::string("cannot attach to ") + name);
  }
  links_ = std::move(links);
  return {};
}

Result<> FaultHooks::open_events(const CpuSet& cpus) {
  const auto faults = WICK_TRY(find_counter("page-faults"));
  for (const uint32_t cpu : cpus) {
    if (events_.contains(cpu)) continue;
    const Fd event = WICK_TRY(open_event(faults, static_cast<int>(cpu), {}, 1));
    Fd link = attach_to_event(bpf_program__fd(programs_.skeleton().progs.on_fault_event), event, 0);
    if (!link) return fail_errno("cannot take samples on page faults");
    events_[cpu] = std::move(link);
  }
  return {};
}

void FaultHooks::run_on(const CpuSet& cpus, bool rests) {
  rests_ = rests && !cpus.empty();
  std::erase_if(events_, [&](const auto& entry) { return rests || !cpus.contains(entry.first); });
  Result<> outcome;
  if (rests || cpus.empty()) {
    links_.clear();
  } else {
    outcome =
        bpf_program__autoload(programs_.skeleton().progs.on_fault) ? attach_tracepoints() : open_events(cpus);
  }
  fault_ = outcome ? std::nullopt : std::optional(outcome.error());
  programs_.control().samples_faults = links_.empty() && events_.empty() && !rests_ ? 0 : 1;
}

void FaultHooks::forget(const CpuSet& cpus) {
  std::erase_if(events_, [&](const auto& entry) { return cpus.contains(entry.first); });
}

std::string FaultHooks::state() const {
  if (fault_) return "failing: " + fault_->message;
  return rests_ ? "on; sampling only part of the time, to stay within budget.cpu" : "on";
}

}  // namespace wick
