#include "daemon/kernel/perf_events.h"

#include <absl/strings/str_join.h>
#include <bpf/bpf.h>
#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "bpf/skeleton.h"
#include "daemon/events/open.h"
#include "daemon/kernel/programs.h"

namespace wick {

static_assert(kMaxCounters == WICK_MAX_COUNTERS);

Fd attach_to_event(int program, const Fd& event, uint64_t cookie) {
  bpf_link_create_opts options;
  clear_options(options);
  options.perf_event.bpf_cookie = cookie;
  return Fd(bpf_link_create(program, event.get(), BPF_PERF_EVENT, &options));
}

std::vector<std::string> PerfEvents::columns_of(const std::vector<Opened>& opened) {
  std::vector<std::string> columns(opened.size());
  std::ranges::transform(opened, columns.begin(), [](const Opened& one) { return one.event.column; });
  return columns;
}

Result<PerfEvents::Opened> PerfEvents::open_on(const CpuSet& cpus, const std::vector<CoreKind>& kinds,
                                               const Event& event, uint64_t period) const {
  Opened opened{.event = event, .period = period, .on_cpu = std::vector<Fd>(programs_->cpus().size())};
  if (const CoreKind* only = only_kind_with(event, kinds)) opened.where = " on " + only->name + " only";
  for (uint32_t cpu = 0; cpu < opened.on_cpu.size(); ++cpu) {
    if (!cpus.contains(cpu)) continue;
    Result<Fd> fd = open_event(event, static_cast<int>(cpu), kinds, period);
    if (!fd && fd.error().code != ENODEV) return Failure(fd.error());
    if (fd) opened.on_cpu[cpu] = std::move(*fd);
  }
  return opened;
}

Result<> PerfEvents::open_counters(const SamplingConfig& config, const CpuSet& cpus,
                                   const std::vector<CoreKind>& kinds) {
  AutoCounters wanted = config.counters ? AutoCounters{.state = "none"} : choose_auto_counters();
  for (const std::string& name : config.counters.value_or(std::vector<std::string>())) {
    wanted.counters.push_back(WICK_TRY(find_counter(name)));
  }
  const std::vector<std::string> replaced = event_columns();
  for (const Event& counter : wanted.counters) {
    if (std::ranges::find(replaced, counter.column) != replaced.end()) continue;
    Result<Opened> opened = open_on(cpus, kinds, counter, 0);
    if (opened) {
      counters_.push_back(std::move(*opened));
    } else if (config.counters) {
      return Failure(opened.error());
    } else {
      wanted.state = "none: " + opened.error().message;
    }
  }

  if (!counters_.empty()) {
    counters_state_ = absl::StrJoin(counters_, ", ", [](std::string* text, const Opened& opened) {
      *text += opened.event.column + opened.where;
    });
    if (!programs_->can_scale_counters())
      counters_state_ += "; this kernel cannot scale them for multiplexing";
  } else {
    counters_state_ = wanted.state.starts_with("none") ? wanted.state : "none";
  }
  return {};
}

Result<PerfEvents> PerfEvents::open(const Programs& programs, const SamplingConfig& config,
                                    const CpuSet& cpus) {
  PerfEvents opened(programs);
  const std::vector<CoreKind> kinds = read_core_kinds();
  for (const std::string& name : config.events) {
    const Event event = WICK_TRY(find_sampling_event(name));
    opened.events_.push_back(WICK_TRY(opened.open_on(cpus, kinds, event, event.period)));
  }
  WICK_CHECK(opened.open_counters(config, cpus, kinds));
  return opened;
}

Result<> PerfEvents::start() {
  for (uint32_t cpu = 0; cpu < programs_->cpus().size(); ++cpu) WICK_CHECK(start_on(cpu));
  return {};
}

Result<> PerfEvents::start_on(uint32_t cpu) {
  const sampler_bpf& skeleton = programs_->skeleton();
  for (uint32_t number = 0; number < counters_.size(); ++number) {
    const uint32_t index = cpu * WICK_MAX_COUNTERS + number;
    const int fd = counters_[number].on_cpu[cpu].get();
    if (fd >= 0 &&
        bpf_map_update_elem(bpf_map__fd(skeleton.maps.counter_events), &index, &fd, BPF_ANY) != 0) {
      return fail_errno("cannot read the counter " + counters_[number].event.name + " from BPF");
    }
  }
  for (uint32_t number = 0; number < events_.size(); ++number) {
    const Opened& opened = events_[number];
    if (!opened.on_cpu[cpu]) continue;
    Fd link = attach_to_event(bpf_program__fd(skeleton.progs.on_event), opened.on_cpu[cpu],
                              opened.event.period << 8 | number);
    if (!link) return fail_errno("cannot take samples on " + opened.event.name);
    links_.emplace(cpu, std::move(link));
  }
  return {};
}

Result<> PerfEvents::reopen(uint32_t cpu, const std::vector<CoreKind>& kinds) {
  for (std::vector<Opened>* list : {&counters_, &events_}) {
    for (Opened& opened : *list)
      opened.on_cpu[cpu] = WICK_TRY(open_event(opened.event, static_cast<int>(cpu), kinds, opened.period));
  }
  stop_on(cpu);
  ++programs_->control().counter_generation;  // The new counters start from 0.
  return start_on(cpu);
}

void PerfEvents::close(uint32_t cpu) {
  stop_on(cpu);
  for (std::vector<Opened>* list : {&counters_, &events_}) {
    for (Opened& opened : *list) opened.on_cpu[cpu].reset();
  }
}

void PerfEvents::set_enabled(bool enabled) const {
  for (const std::vector<Opened>* list : {&counters_, &events_}) {
    for (const Opened& opened : *list) {
      for (const Fd& event : opened.on_cpu) {
        if (event) ::ioctl(event.get(), enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
      }
    }
  }
}

void PerfEvents::stop() {
  programs_->control().counters = 0;
  for (uint32_t cpu = 0; cpu < programs_->cpus().size(); ++cpu) stop_on(cpu);
}

void PerfEvents::stop_on(uint32_t cpu) {
  links_.erase(cpu);
  for (uint32_t number = 0; number < counters_.size(); ++number) {
    const uint32_t index = cpu * WICK_MAX_COUNTERS + number;
    bpf_map_delete_elem(bpf_map__fd(programs_->skeleton().maps.counter_events), &index);
  }
}

std::string PerfEvents::events_state() const {
  if (events_.empty()) return "none";
  return absl::StrJoin(events_, ", ", [](std::string* text, const Opened& opened) {
    *text += fmt::format("{} every {}{}", opened.event.column, opened.event.period, opened.where);
  });
}

}  // namespace wick
