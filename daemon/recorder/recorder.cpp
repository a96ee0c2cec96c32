#include "daemon/recorder/recorder.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/abandonable.h"
#include "base/clock.h"
#include "bpf/skeleton.h"
#include "daemon/kernel/bpf_feed.h"
#include "daemon/stacks/collector.h"
#include "daemon/trace/tracer.h"
#include "profile/transform/resample.h"
#include "symbolizer/worker/resident_pages.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// The memory of a smaller window is kept for the next, since faulting it in again costs a tenth of a
// rotation.
constexpr size_t kLargeWindowBytes = size_t{8} << 20;

// A smaller jump of the clock waits for the window's end.
constexpr auto kJumpWorthARotation = 500ms;

// Each mapped file takes a descriptor or two.
void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

// Without mapped files, most of which are the BPF maps.
size_t own_memory_bytes() {
  const Resident resident = read_resident(open_file("/proc/self/statm").value_or(Fd()).get());
  return resident.all - resident.of_files;
}

}  // namespace

Recorder::Recorder(EventLoop& loop, std::unique_ptr<Programs> programs, size_t memory_budget, Owner owner)
    : loop_(loop),
      owner_(std::move(owner)),
      programs_(std::move(programs)),
      memory_(memory_budget, possible_cpus()),
      memory_plan_(memory_.plan()),
      clock_(programs_->control()),
      targets_(*programs_),
      probes_(loop, *programs_, clock_,
              [this](const std::function<void()>& stop) { drain_before_stop(stop); }),
      window_(worker_, clock_.at(started_), started_) {
  totals_.lost = {{"backlog", 0}, {"names", 0}, {"cpu_hotplug", 0}};
}

Result<std::unique_ptr<Recorder>> Recorder::start(EventLoop& loop, const Config& config, Owner owner) {
  keep_off_isolated_cpus();
  allow_many_descriptors();
  ::mallopt(M_ARENA_MAX, 2);  // Short-lived threads open files, and each new arena would keep memory.
  std::unique_ptr<Programs> programs =
      WICK_TRY(Programs::load(plan_memory(config.budget.memory, possible_cpus()).maps));
  std::unique_ptr<Recorder> recorder(
      new Recorder(loop, std::move(programs), config.budget.memory, std::move(owner)));
  recorder->interrupt_cost_ =
      WICK_TRY(measure_interrupt(choose_cpus(read_host_cpus(), config.sampling.cpus).sampled));
  recorder->fork_hook_ = WICK_TRY(attach(recorder->programs_->skeleton().progs.on_fork));
  recorder->feed_ = WICK_TRY(BpfFeed::open(loop, *recorder->programs_, recorder->targets_));
  recorder->collector_ =
      std::make_unique<Collector>(loop, *recorder->feed_, WICK_TRY(MappedFile::vdso()),
                                  WorkerOptions{.shared_room = recorder->memory_.shared_room()});
  WICK_CHECK(recorder->reconfigure(config));
  recorder->schedule_tick();
  return recorder;
}

Recorder::~Recorder() {
  stop_draining();
  worker_.cancel();
}

// All that can fail comes first, so that a reload is applied either whole or not at all.
Result<> Recorder::reconfigure(const Config& config) {
  WICK_CHECK(targets_.prepare(config.targets));
  std::optional<PerfEvents> new_events = WICK_TRY(probes_.prepare(config));
  drain();  // Names that are still undecided are judged by the old globs.
  targets_.set(config.targets);

  // No drain may come between the new events' first count and the columns that it goes into.
  WICK_CHECK(probes_.configure(config, std::move(new_events), [this] { drain(); }));
  collector_->allow_attaching(config.jit.attach);
  governor_.configure(config, probes_.sampled_cpus().size());
  WindowSettings settings = probes_.columns();
  settings.labels = config.labels;
  settings.has_lines = config.symbols.lines;
  std::optional<DiskAllowance> allowance;
  if (config.sampling.adaptive) allowance.emplace(governor_.budget().bytes_per_second);
  collector_->drain({}, [=, this, burst = probes_.schedule().burst()](Drain drain) {
    window_thread_.post([=, this] {
      window_.change(settings);
      disk_allowance_ = allowance;
    });
    if (burst) burst->withhold(drain);
    pass_to_window(std::move(drain), nullptr);
  });
  memory_.set_budget(config.budget.memory);
  apply_memory_plan();
  apply_pace();
  return {};
}

void Recorder::set_mode(const Mode& mode) {
  governor_.set_mode(mode);
  apply_pace();
}

void Recorder::apply_pace() {
  const Pace pace = governor_.pace();
  Sampling sampling{pace.frequency, probes_.records_waits() ? pace.threshold : 0ns};
  if (mode().boost != 0) sampling.episode = EpisodeKind::kBoost;
  if (mode().is_paused) sampling.episode = EpisodeKind::kPause;
  if (std::exchange(sampling_, sampling) != sampling)
    drain([sampling](Window& window) { window.change(sampling); });
  if (mode().is_paused) {
    probes_.stop();
  } else {
    probes_.run(pace);
  }
}

void Recorder::apply_memory_plan() {
  const MemoryPlan& plan = memory_plan_ = memory_.plan();
  collector_->set_limits({plan.stack_copies, plan.epoch_stacks, plan.backlog_counts()});
  window_thread_.post([this, plan] { window_.set_memory_limits(plan.window, plan.symbol_cache); });
}

Result<> Recorder::begin_trace(const TraceRequest& request, const std::function<void()>& attached) {
  drain();  // So that the trace's account of CPU time begins here.
  tracer_ = WICK_TRY(Tracer::start(loop_, *programs_, *collector_, request,
                                   {.shared_room = memory_.shared_room()}, attached));
  return {};
}

void Recorder::end_trace(std::function<void(const TraceCost&)> done) {
  tracer_->stop();
  with_window([this, done = std::move(done)](Window&) {
    loop_.post([this, done] {
      const TraceCost cost = std::exchange(tracer_, nullptr)->cost();
      done(cost);
    });
  });
}

size_t Recorder::bpf_bytes() const {
  return programs_->memory_bytes() + (tracer_ ? tracer_->memory_bytes() : 0);
}

void Recorder::stop_draining() { loop_.cancel(next_tick_); }

// Just after each second of the wall clock, so that a drain holds one second's counts.
void Recorder::schedule_tick() {
  next_tick_ = loop_.after(1s - clock_.now().time_since_epoch() % 1s, [this] {
    schedule_tick();
    tick();
  });
}

void Recorder::tick() {
  targets_.refresh();
  count_loss("cpu_hotplug", probes_.follow_cpus());
  if (governor_.set_cpus(probes_.sampled_cpus().size())) {
    window_thread_.post([this, rate = governor_.budget().bytes_per_second] {
      if (disk_allowance_) disk_allowance_.emplace(rate);
    });
  }
  // One drain can hold several files that each take the worker many seconds. Those calls have their own
  // limits.
  const std::chrono::nanoseconds naming = worker_.cpu_time();
  if (std::exchange(naming_time_, naming) != naming) note_progress();
  drain();
  governor_.step(spent(), probes_.schedule().take_time_run());
  apply_pace();
  if (memory_.check(bpf_bytes(), EventLoop::Clock::now())) {
    worker_.evict();
    collector_->evict();
  }
  if (memory_.plan().window != memory_plan_.window) apply_memory_plan();
  if (owner_.clock_jumped && std::chrono::abs(clock_.pending().total()) >= kJumpWorthARotation &&
      !std::exchange(has_reported_jump_, true)) {
    owner_.clock_jumped();
  }
}

void Recorder::note_progress() {
  last_progress_ = EventLoop::Clock::now();
  if (owner_.made_progress) owner_.made_progress();
}

void Recorder::drain(WindowJob job) {
  collector_->drain({}, [this, burst = probes_.schedule().burst(), job = std::move(job)](Drain drain) {
    governor_.note_rows(drain);
    if (burst) burst->withhold(drain);
    pass_to_window(std::move(drain), job);
  });
}

void Recorder::drain_before_stop(const std::function<void()>& stop) {
  const auto ended = std::make_shared<WallTime>();
  const auto credited = [this, stop, ended] {
    *ended = clock_.now();
    stop();
  };
  collector_->open_waits().credit([=, this, burst = probes_.schedule().burst()](std::vector<Count> waits) {
    credited();
    collector_->drain(std::move(waits), [this, ended, burst](Drain drain) {
      governor_.note_rows(drain);
      if (burst) burst->release(drain, *ended);
      pass_to_window(std::move(drain), [burst](Window& window) {
        if (burst) window.add(burst->gap());
      });
    });
  });
}

void Recorder::drain_with_open_waits(std::function<void()> credited, WindowJob job) {
  collector_->open_waits().credit([=, this](std::vector<Count> waits) {
    if (credited) credited();
    collector_->drain(std::move(waits), [this, job](Drain drain) {
      governor_.note_rows(drain);
      pass_to_window(std::move(drain), job);
    });
  });
}

void Recorder::with_window(WindowJob job) {
  probes_.schedule().settle([this, job = std::move(job)] {
    if (!probes_.schedule().is_running()) return drain(job);
    drain_with_open_waits(nullptr, job);
  });
}

void Recorder::rotate(StoreJob store) {
  const auto close = [this, store = std::move(store)] {
    // The waits have been credited by the old clock, and what little has come since is drained with them.
    drain([this, store, jump = clock_.follow()](Window& window) {
      window.note(jump);
      store_window(window, store);
    });
    has_reported_jump_ = false;
  };
  probes_.schedule().settle([this, close] {
    if (!probes_.schedule().is_running()) return close();
    drain_with_open_waits([this, close] { loop_.post(close); }, [](Window&) {});
  });
}

// On the window's thread.
void Recorder::store_window(Window& window, const StoreJob& store) {
  const Profile& profile = window.profile();
  const bool was_boosted =
      std::ranges::count(profile.metadata.episodes, EpisodeKind::kBoost, &Episode::kind) > 0;
  const bool is_limited = disk_allowance_ && !was_boosted;
  const Fitted fitted =
      encode_within(profile, is_limited ? disk_allowance_->for_window(profile.duration) : SIZE_MAX,
                    profile.start.time_since_epoch().count());
  if (!store(profile, fitted.bytes)) return;
  if (is_limited) disk_allowance_->spend(profile.duration, fitted.bytes.size());
  loop_.post([this, was_boosted, size = fitted.full_size, folded = fitted.rows_folded] {
    governor_.note_window(size, !was_boosted);
    totals_.lost["detail"] += folded;
  });
  const bool was_large = window.memory_bytes() > kLargeWindowBytes;
  window.begin_next();
  has_reported_filling_ = false;
  if (was_large) ::malloc_trim(0);
}

void Recorder::count_loss(const std::string& cause, uint64_t amount) {
  totals_.lost[cause] += amount;
  if (amount > 0) unreported_[cause] += amount;
}

void Recorder::pass_to_window(Drain drain, WindowJob job) {
  if (tracer_) tracer_->complete(drain, job != nullptr, clock_.at(drain.time).time_since_epoch() / 1s);
  // A drain with a job may hold the open waits, whose time has been credited and will not come again.
  if (!job && backlog_ > memory_plan_.backlog_counts()) {
    for (const Count& count : std::exchange(drain.counts, {}))
      count_loss("backlog", std::max<uint64_t>(count.value.samples, 1));
  }
  for (const Count& count : drain.counts) {
    if (count.value.samples == 0) continue;
    totals_.samples += count.value.samples;
    const std::string_view reason = count.why_broken();
    if (!reason.empty()) totals_.broken[std::string(reason)] += count.value.samples;
  }
  if (!drain.counts.empty()) last_count_ = EventLoop::Clock::now();
  for (const auto& [cause, amount] : drain.lost) count_loss(cause, amount);
  drain.lost = std::exchange(unreported_, {});
  drain.lost.merge(probes_.take_unsampled());  // Intended, so no alert on the daemon's totals should see it.

  backlog_ += drain.counts.size();
  window_thread_.post([this, drain = std::move(drain), job = std::move(job)] {
    loop_.post_quietly([this, counts = drain.counts.size(), lost = window_.add(drain)] {
      backlog_ -= counts;
      note_progress();
      for (const auto& [cause, amount] : lost) totals_.lost[cause] += amount;
    });
    if (job) job(window_);
    if (owner_.window_changed) owner_.window_changed(window_);
    if (owner_.window_filling && window_.is_filling() && !std::exchange(has_reported_filling_, true))
      loop_.post(owner_.window_filling);
  });
}

Spent Recorder::spent() const {
  const std::chrono::nanoseconds merging = owner_.merging_cpu_time ? owner_.merging_cpu_time() : 0ns;
  return {kernel_costs(*programs_, interrupt_cost_),
          read_clock(CLOCK_PROCESS_CPUTIME_ID) + abandonable_cpu_time() - merging,
          worker_.cpu_time() + collector_->files().worker_cpu_time(), merging};
}

Vitals Recorder::vitals() const {
  const EventLoop::Clock::time_point now = EventLoop::Clock::now();
  Vitals vitals{.is_paused = mode().is_paused,
                .targets_have_exited = targets_.all_have_exited(),
                .since_progress = now - last_progress_,
                .cpu_fault = probes_.cpu_fault(),
                .runtimes = collector_->files().findings()};
  if (last_count_) vitals.since_count = now - *last_count_;
  return vitals;
}

Statistics Recorder::statistics() const {
  Statistics statistics = totals_;
  const Spent total = spent();
  statistics.pace = governor_.pace();
  statistics.budget = governor_.budget();
  statistics.limit = governor_.limit();
  statistics.files = collector_->files().size();
  statistics.daemon_time = total.daemon + total.workers + total.merging;
  statistics.kernel_time = total.kernel;
  statistics.daemon_bytes = own_memory_bytes();
  for (const WorkerUsage& usage : {worker_.usage(), collector_->files().worker_usage()}) {
    statistics.daemon_bytes += usage.memory_bytes;
    statistics.worker_restarts += usage.restarts;
  }
  statistics.bpf_bytes = bpf_bytes();
  for (const wick_cpu& cpu : programs_->cpus()) statistics.stack_copies += cpu.stack_copies;
  statistics.features["cpu"] = targets_.all_have_exited() ? "idle: every target process has exited" : "on";
  if (mode().is_paused) statistics.features["cpu"] = "paused";
  const size_t without_lines = worker_.usage().reduced_files;
  statistics.reduced_files = without_lines + collector_->files().short_of_memory();
  statistics.memory_evictions = memory_.evictions();
  statistics.features["memory"] = memory_.state(without_lines, collector_->files().short_of_memory());
  statistics.features["adaptive"] = governor_.state();
  probes_.describe(statistics);
  return statistics;
}

}  // namespace wick
