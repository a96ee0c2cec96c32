// The real sampler: the BPF programs, and the timers, events and scheduler's hooks that run them.
#include <spdlog/spdlog.h>

#include <algorithm>

#include "bpf/skeleton.h"
#include "daemon/kernel/bpf_feed.h"
#include "daemon/kernel/fault_hooks.h"
#include "daemon/kernel/host_cpus.h"
#include "daemon/kernel/perf_events.h"
#include "daemon/kernel/scheduler_hooks.h"
#include "daemon/kernel/timers.h"
#include "daemon/recorder/memory_plan.h"
#include "daemon/recorder/sampler.h"

namespace wick {
namespace {

class BpfSampler final : public Sampler {
 public:
  BpfSampler(EventLoop& loop, std::unique_ptr<Programs> programs)
      : loop_(loop), programs_(std::move(programs)) {}
  Result<> start(const Config& config);

  Feed& feed() override { return *feed_; }
  [[nodiscard]] Result<const Programs*> programs() const override { return programs_.get(); }
  Result<> configure(const Config& config, const std::function<void()>& drain) override;
  void run(const std::optional<Pace>& pace) override;
  void set_hooks(HookState state) override;
  size_t refresh() override;
  Losses take_unsampled() override;
  [[nodiscard]] WindowSettings columns() const override;
  [[nodiscard]] size_t cpus() const override { return cpus_.sampled.size(); }
  [[nodiscard]] KernelCosts costs() const override {
    return kernel_costs(programs_->cpus(), interrupt_cost_);
  }
  [[nodiscard]] std::optional<Pressure> pressure() const override { return pressure_.read(); }
  [[nodiscard]] size_t memory_bytes() const override { return programs_->memory_bytes(); }
  void describe(Statistics& statistics) const override;
  void describe(Vitals& vitals) const override;

 private:
  Result<std::optional<PerfEvents>> prepare(const Config& config);
  CpuChoice choose(const SamplingConfig& sampling);
  CpuSet move_to(const CpuChoice& choice);
  void open_missing_events();
  Result<> watch_target_cpus();
  size_t follow_targets();

  EventLoop& loop_;
  std::unique_ptr<Programs> programs_;
  std::chrono::nanoseconds interrupt_cost_{};
  std::vector<Link> life_hooks_;
  TargetFilter targets_{*programs_};
  std::unique_ptr<Feed> feed_;
  SamplingConfig sampling_;
  std::optional<Pace> pace_;  // None during a pause.
  std::unique_ptr<Timers> timers_;
  std::optional<PerfEvents> events_;
  CpuSet cpus_without_events_;
  std::optional<Error> events_fault_;
  FaultHooks faults_{*programs_};
  SchedulerHooks hooks_{*programs_};
  HookState hook_state_ = HookState::kOff;

  PressureFiles pressure_;
  HostCpus host_;
  CpuChoice cpus_;
  std::chrono::duration<double> unsampled_{};
  EventLoop::Clock::time_point unsampled_until_ = loop_.now();
  // While a recording follows its targets to isolated CPUs.
  std::vector<Link> arrival_hooks_;
  Timer next_look_{loop_};
  CpuSet target_cpus_;
  uint64_t late_cpus_ = 0;
};

Result<> BpfSampler::start(const Config& config) {
  interrupt_cost_ = WICK_TRY(measure_interrupt(choose(config.sampling).sampled));
  programs_->control().own_pid = ::getpid();
  const auto& all = programs_->skeleton().progs;
  for (const bpf_program* hook : {all.on_fork, all.on_exec, all.on_exit, all.on_signal})
    life_hooks_.push_back(WICK_TRY(attach(hook)));
  feed_ = WICK_TRY(BpfFeed::open(loop_, *programs_, targets_));
  return {};
}

// All that can fail in a change of configuration. What is recorded stays as it is.
Result<std::optional<PerfEvents>> BpfSampler::prepare(const Config& config) {
  WICK_CHECK(targets_.prepare(config.targets));
  const SamplingConfig& sampling = config.sampling;
  const CpuSet cpus = choose(sampling).sampled;
  if (host_.online.empty()) return fail("cannot read /sys/devices/system/cpu/online", "mount /sys");
  if (cpus.empty()) {
    return fail("none of the CPUs to sample is online",
                fmt::format("list some of {} in sampling.cpus or --cpus", format_cpus(host_.online)));
  }
  if (!timers_) timers_ = WICK_TRY(Timers::open(loop_, *programs_, cpus));
  std::optional<PerfEvents> events;
  if (!events_ || sampling.counters != sampling_.counters || sampling.events != sampling_.events)
    events = WICK_TRY(PerfEvents::open(*programs_, sampling, cpus));
  const std::optional<PerfEvents>& coming = events ? events : events_;
  if (events_ && hook_state_ == HookState::kOn)
    WICK_CHECK(hooks_.prepare(config.off_cpu.enabled, !coming->counter_columns().empty()));
  return events;
}

Result<> BpfSampler::configure(const Config& config, const std::function<void()>& drain) {
  std::optional<PerfEvents> events = WICK_TRY(prepare(config));
  drain();  // Names that are still undecided are judged by the old globs.
  targets_.set(config.targets);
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
  programs_->control().names_subjects = config.off_cpu.files_and_peers ? 1 : 0;
  move_to(choose(sampling_));
  if (sampling_.follows_pids && !config.targets.pids.empty()) WICK_CHECK(watch_target_cpus());
  hooks_.want(config.off_cpu, events_->counter_columns().size());
  programs_->control().limits_crowds = sampling_.adaptive;
  // The first time, so that a failure ends the start.
  if (is_first) return hooks_.start();
  if (hook_state_ != HookState::kOn) return {};
  if (const Result<> started = hooks_.start(); !started)
    spdlog::error("off-CPU time may be missing for threads that already exist: {}", started.error().text());
  return {};
}

// The events slow down with the timers.
void BpfSampler::run(const std::optional<Pace>& pace) {
  if (std::exchange(pace_, pace).has_value() != pace.has_value()) events_->set_enabled(pace.has_value());
  timers_->set_frequency(pace ? pace->frequency : 0);
  programs_->control().watches_processes = pace ? 1 : 0;
  // Attaching a hook interrupts every CPU, so beside isolated ones it does not rest.
  faults_.run_on(pace && sampling_.rss_growth ? cpus_.sampled : CpuSet(),
                 pace && !pace->samples_faults && cpus_.left_alone.empty());
  if (!pace) return;
  programs_->control().event_stride = std::max(1U, sampling_.frequency / pace->frequency);
  if (const Result<> paced = hooks_.set_pace(*pace); !paced)
    spdlog::error("no counters for now: {}", paced.error().text());
  open_missing_events();
}

void BpfSampler::set_hooks(HookState state) {
  hook_state_ = state;
  if (state == HookState::kStopping) return hooks_.prepare_to_stop();
  if (state == HookState::kOff) return hooks_.stop();
  if (const Result<> started = hooks_.start(); !started)
    spdlog::error("no off-CPU time and no counters for now: {}", started.error().text());
}

CpuChoice BpfSampler::choose(const SamplingConfig& sampling) {
  host_ = read_host_cpus(host_);
  return choose_cpus(host_, sampling.cpus, target_cpus_);
}

// Returns the CPUs that have got a new timer. Each is left alone for as long as it has no counters to read.
CpuSet BpfSampler::move_to(const CpuChoice& choice) {
  const CpuChoice old = std::exchange(cpus_, choice);
  CpuSet in_either = old.left_alone;
  in_either.insert(choice.left_alone.begin(), choice.left_alone.end());
  programs_->leave_alone(in_either);
  for (const uint32_t cpu : without(choice.left_alone, old.left_alone)) events_->close(cpu);
  CpuSet renewed = timers_->place_on(choice.sampled);
  faults_.forget(renewed);
  cpus_without_events_.insert(renewed.begin(), renewed.end());
  cpus_without_events_ = in_both(cpus_without_events_, choice.sampled);
  open_missing_events();
  programs_->leave_alone(choice.left_alone);
  hooks_.spare_cpus(!choice.left_alone.empty());
  return renewed;
}

void BpfSampler::open_missing_events() {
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

Result<> BpfSampler::watch_target_cpus() {
  if (next_look_.is_set() || cpus_.is_listed || cpus_.left_alone.empty()) return {};
  const auto& all = programs_->skeleton().progs;
  for (const bpf_program* hook : {all.notice_migration, all.notice_arrival})
    arrival_hooks_.push_back(WICK_TRY(attach(hook)));
  WICK_CHECK(iterate(all.find_target_cpus));
  follow_targets();
  return {};
}

// Onto the CPUs that are left alone and on which a target has run, however it got there. Returns how many.
size_t BpfSampler::follow_targets() {
  next_look_.set(std::chrono::milliseconds(5), [this] { late_cpus_ += follow_targets(); });
  const size_t before = target_cpus_.size();
  for (uint32_t cpu = 0; cpu < programs_->cpus().size(); ++cpu) {
    if (programs_->cpus()[cpu].has_had_target != 0) target_cpus_.insert(cpu);
  }
  const CpuSet added = target_cpus_.size() > before ? move_to(choose(sampling_)) : CpuSet();
  if (!added.empty())
    spdlog::info("also sampling the isolated CPU {}, where the program runs", format_cpus(added));
  return added.size();
}

size_t BpfSampler::refresh() {
  targets_.refresh();
  const CpuSet left_alone = cpus_.left_alone;
  const CpuSet cpus = without(move_to(choose(sampling_)), left_alone);
  for (const uint32_t cpu : cpus) spdlog::info("CPU {} has come online, and is sampled", cpu);
  return cpus.size();
}

// Rounded up, so that the shortest recording says it too. Where the targets are followed, none ran there.
Losses BpfSampler::take_unsampled() {
  const EventLoop::Clock::time_point now = loop_.now();
  const EventLoop::Clock::duration elapsed = now - std::exchange(unsampled_until_, now);
  if (pace_ && !next_look_.is_set()) unsampled_ += elapsed * cpus_.left_alone.size();
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(unsampled_);
  unsampled_ -= seconds;
  Losses lost;
  if (seconds.count() > 0) lost["unsampled_cpu_seconds"] = seconds.count();
  if (late_cpus_ > 0) lost["late_cpus"] = std::exchange(late_cpus_, 0);
  return lost;
}

WindowSettings BpfSampler::columns() const {
  return {.has_waits = hooks_.records_waits(),
          .has_processes = true,
          .has_growth = sampling_.rss_growth,
          .counters = events_->counter_columns(),
          .events = events_->event_columns()};
}

void BpfSampler::describe(Vitals& vitals) const {
  vitals.targets_have_exited = targets_.all_have_exited();
  vitals.cpu_fault = timers_->fault() ? timers_->fault() : events_fault_;
}

void BpfSampler::describe(Statistics& statistics) const {
  std::map<std::string, std::string>& features = statistics.features;
  statistics.sampled_cpus = cpus_.sampled;
  statistics.cpus_left_alone = cpus_.left_alone;
  for (const wick_cpu& cpu : programs_->cpus()) statistics.stack_copies += cpu.stack_copies;
  features["cpu"] = targets_.all_have_exited() ? "idle: every target process has exited" : "on";
  if (!pace_) features["cpu"] = "paused";
  features["cpus"] = cpus_.state();
  features["off_cpu"] = hooks_.state();
  statistics.no_off_cpu = hooks_.unavailable();
  features["rss_growth"] = sampling_.rss_growth ? faults_.state() : "off";
  features["counters"] = events_->counters_state();
  features["events"] = events_->events_state();
  if (pace_ && !pace_->tracks_switches && !events_->counter_columns().empty())
    features["counters"] = "suspended: tracking context switches costs more than budget.cpu allows";
}

}  // namespace

Result<std::unique_ptr<Sampler>> start_bpf_sampler(EventLoop& loop, const Config& config) {
  const MapSizes sizes = plan_memory(config.budget.memory, possible_cpus()).maps;
  auto sampler = std::make_unique<BpfSampler>(loop, WICK_TRY(Programs::load(sizes)));
  WICK_CHECK(sampler->start(config));
  return std::unique_ptr<Sampler>(std::move(sampler));
}

}  // namespace wick
