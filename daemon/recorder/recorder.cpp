#include "daemon/recorder/recorder.h"

#include <malloc.h>
#include <sys/resource.h>

#include "base/abandonable.h"
#include "base/clock.h"
#include "daemon/kernel/host_cpus.h"
#include "daemon/trace/tracer.h"
#include "symbolizer/worker/resident_pages.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// A smaller jump of the clock waits for the window's end.
constexpr auto kJumpWorthARotation = 500ms;

// The journal gets a snapshot of the open stalls this often, or as often as this share of the CPU budget
// allows.
constexpr auto kSnapshotInterval = 1500ms;
constexpr double kShareForSnapshots = 0.05;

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

Recorder::Recorder(EventLoop& loop, std::unique_ptr<Sampler> sampler, size_t memory_budget, Owner owner)
    : loop_(loop),
      owner_(std::move(owner)),
      sampler_(std::move(sampler)),
      memory_(memory_budget, possible_cpus()) {
  owner_.pipeline.window_stored = [this](const Window::Stored& stored) {
    governor_.note_window(stored.full_size, !stored.was_boosted);
  };
}

Result<std::unique_ptr<Recorder>> Recorder::start(EventLoop& loop, const Config& config, Owner owner,
                                                  const Sampler::Start& start_sampler) {
  keep_off_isolated_cpus();
  allow_many_descriptors();
  ::mallopt(M_ARENA_MAX, 2);  // Short-lived threads open files, and each new arena would keep memory.
  std::unique_ptr<Sampler> sampler = WICK_TRY(start_sampler(loop, config));
  std::unique_ptr<Recorder> self(
      new Recorder(loop, std::move(sampler), config.budget.memory, std::move(owner)));
  self->pipeline_ =
      WICK_TRY(Pipeline::start(loop, self->sampler_->feed(), self->clock_,
                               {.shared_room = self->memory_.shared_room()}, self->owner_.pipeline));
  WICK_CHECK(self->reconfigure(config));
  self->schedule_tick();
  return self;
}

Recorder::~Recorder() = default;

// Every drain goes through here.
void Recorder::drain(DrainRequest request) {
  request.amend = [this, is_awaited = request.is_awaited()](Drain& drain) {
    governor_.note_rows(drain);
    if (triggers_) triggers_->note(drain);
    if (tracer_) tracer_->amend(drain, is_awaited, number_of(second_of(clock_.at(drain.time))));
    pipeline_->note_unsampled(sampler_->take_unsampled());
  };
  if (request.scan && request.scan != Scan::kSnapshot) {
    meter_.begin(CostMeter::Work::kScan);
    request.taking = [this, taking = std::move(request.taking)] {
      meter_.end(CostMeter::Work::kScan);
      last_scan_ = loop_.now();
      if (taking) taking();
    };
  }
  pipeline_->drain(request);
}

void Recorder::with_window(WindowJob job, std::function<void()> done) {
  meter_.begin(CostMeter::Work::kQuery);
  drain({.scan = Scan::kSnapshot, .after = std::move(job), .done = [this, done = std::move(done)] {
           meter_.end(CostMeter::Work::kQuery);
           if (done) done();
         }});
}

void Recorder::count_open_waits(std::function<void()> done) {
  drain({.scan = Scan::kCredit, .after = [](Window&) {}, .done = std::move(done)});
}

// So that a thread that hangs is on record if the daemon or the host dies before the window's end. The
// cheaper of two snapshots sets their pace: the other may have read new stacks, which a rotation then need
// not.
void Recorder::drain_for_journal() {
  const auto plan_next = [this, before = own_cpu_time()] {
    const std::chrono::nanoseconds cost = own_cpu_time() - before;
    const Seconds paid_off =
        std::min(cost, std::exchange(snapshot_cost_, cost)) / (kShareForSnapshots * governor_.budget().cores);
    snapshot_interval_ = std::clamp<Seconds>(paid_off, kSnapshotInterval, 5min);
  };
  drain({.scan = Scan::kUnusual, .taking = plan_next});
}

// The clock follows the real one only after the open waits have been credited by the old.
void Recorder::rotate(Window::StoreJob store) {
  const auto jump = std::make_shared<ClockJump>();
  const auto follow_clock = [this, jump] {
    *jump = clock_.follow();
    has_reported_jump_ = false;
  };
  drain({.scan = Scan::kCredit,
         .taking = follow_clock,
         .after = [jump](Window& window) { window.note(*jump); },
         .store = std::move(store)});
}

Profile Recorder::finish(const WindowJob& last) {
  stop_draining();
  Profile profile;
  bool is_done = false;
  sampler_->feed().control().samples_faults = 0;  // So that no growth is held back any longer.
  if (hooks_ == HookState::kOn) sampler_->set_hooks(hooks_ = HookState::kStopping);
  drain({.scan = Scan::kCredit,
         .after =
             [&](Window& window) {
               last(window);
               profile = window.profile();
             },
         .done =
             [&] {
               is_done = true;
               loop_.stop();
             }});
  while (!is_done) loop_.run();
  return profile;
}

void Recorder::add_moment(EpisodeKind kind, std::string text, std::function<void(WallTime)> done) {
  const auto time = std::make_shared<WallTime>();
  const auto add = [time, kind, text = std::move(text)](Window& window) {
    *time = window.end();
    window.add({kind, *time, {}, text});
  };
  drain({.after = add, .done = [time, done = std::move(done)] { done(*time); }});
}

Result<> Recorder::reconfigure(const Config& config) {
  // No drain may come between the new events' first count and the columns that it goes into.
  WICK_CHECK(sampler_->configure(config, [this] { drain(); }));
  WindowSettings settings = sampler_->columns();
  settings.labels = config.labels;
  settings.has_lines = config.symbols.lines;
  drain({.before = [settings](Window& window) { window.change(settings); }});
  stall_ = config.off_cpu.stall;
  if (!config.triggers.enabled || !owner_.triggered) {
    triggers_.reset();
  } else if (!triggers_) {
    triggers_.emplace();
  }
  governor_.configure(config, sampler_->cpus());
  memory_.set_budget(config.budget.memory);
  apply_disk_budget();
  apply_memory_plan();
  apply_pace();
  return {};
}

void Recorder::set_mode(const Mode& mode) {
  governor_.set_mode(mode);
  apply_pace();
}

void Recorder::apply_pace() {
  const Mode& mode = governor_.mode();
  const Pace pace = governor_.pace();
  Sampling sampling{pace.frequency};
  if (sampler_->columns().has_waits)
    sampling = {.frequency = pace.frequency, .threshold = pace.threshold, .stall = stall_};
  if (mode.boost != 0) sampling.episode = EpisodeKind::kBoost;
  if (mode.is_paused) sampling.episode = EpisodeKind::kPause;
  if (std::exchange(sampling_, sampling) != sampling)
    drain({.after = [sampling](Window& window) { window.change(sampling); }});
  sampler_->run(mode.is_paused ? std::nullopt : std::optional(pace));
  apply_hooks();
}

// Before a pause the hooks run on until the open waits have been counted.
void Recorder::apply_hooks() {
  const bool is_paused = governor_.mode().is_paused;
  if (hooks_ == HookState::kOff && !is_paused) sampler_->set_hooks(hooks_ = HookState::kOn);
  if (hooks_ != HookState::kOn || !is_paused) return;
  sampler_->set_hooks(hooks_ = HookState::kStopping);
  const auto stop = [this] {
    sampler_->set_hooks(hooks_ = HookState::kOff);
    apply_hooks();
  };
  drain({.scan = Scan::kCredit, .taking = stop, .after = [](Window&) {}});
}

void Recorder::apply_disk_budget() {
  pipeline_->post(
      [allowance = governor_.disk_allowance()](Window& window) { window.limit_files(allowance); });
}

void Recorder::apply_memory_plan() { pipeline_->set_limits(memory_plan_ = memory_.plan()); }

// Just after each second of the wall clock, so that a drain holds one second's counts.
void Recorder::schedule_tick() {
  next_tick_.set(1s - clock_.at(loop_.now()).time_since_epoch() % 1s, [this] { tick(); });
}

void Recorder::tick() {
  schedule_tick();
  count_loss("cpu_hotplug", sampler_->refresh());
  if (governor_.set_cpus(sampler_->cpus())) apply_disk_budget();
  pipeline_->check_progress();
  if (hooks_ == HookState::kOn && !governor_.pace().tracks_switches && !sampler_->columns().counters.empty())
    count_loss("counter_seconds", 1);
  drain();
  governor_.step(loop_.now(), spent());
  watch_triggers();
  if (sampling_.stall > 0ns && !meter_.is_under_way(CostMeter::Work::kScan) &&
      loop_.now() - last_scan_ >= snapshot_interval_)
    drain_for_journal();
  apply_pace();
  if (memory_.check(bpf_bytes(), loop_.now())) pipeline_->evict();
  if (memory_.plan().window != memory_plan_.window) apply_memory_plan();
  if (owner_.clock_jumped && std::chrono::abs(clock_.pending().total()) >= kJumpWorthARotation &&
      !std::exchange(has_reported_jump_, true)) {
    owner_.clock_jumped();
  }
}

void Recorder::watch_triggers() {
  if (!triggers_) return;
  if (governor_.mode().is_paused) return triggers_->forget_past();
  const std::optional<Trigger> trigger =
      triggers_->step(loop_.now(), sampler_->pressure().value_or(Pressure()));
  if (!trigger) return;
  if (trigger->may_look_closer) governor_.look_closer();
  add_moment(EpisodeKind::kTrigger, trigger->reason,
             [this, reason = trigger->reason](WallTime time) { owner_.triggered(time, reason); });
}

Result<> Recorder::begin_trace(const TraceRequest& request, const std::function<void()>& attached) {
  const Programs* programs = WICK_TRY(sampler_->programs());
  drain();  // So that the trace's account of CPU time begins here.
  tracer_ = WICK_TRY(Tracer::start(loop_, *programs, pipeline_->collector(), request,
                                   {.shared_room = memory_.shared_room()}, attached));
  return {};
}

void Recorder::end_trace(std::function<void(const TraceCost&)> done) {
  tracer_->stop();
  // The calls that the end cuts short take their stacks from the open waits.
  count_open_waits([this, done = std::move(done)] {
    const TraceCost cost = std::exchange(tracer_, nullptr)->cost();
    done(cost);
  });
}

size_t Recorder::bpf_bytes() const {
  return sampler_->memory_bytes() + (tracer_ ? tracer_->memory_bytes() : 0);
}

// Without the workers and merging.
std::chrono::nanoseconds Recorder::own_cpu_time() const {
  const std::chrono::nanoseconds merging = owner_.merging_cpu_time ? owner_.merging_cpu_time() : 0ns;
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) + abandonable_cpu_time() - merging;
}

Spent Recorder::spent() const {
  const std::chrono::nanoseconds own = own_cpu_time();
  return {sampler_->costs(),
          own,
          pipeline_->worker_cpu_time(),
          owner_.merging_cpu_time ? owner_.merging_cpu_time() : 0ns,
          meter_.spent_on(CostMeter::Work::kScan, own),
          meter_.spent_on(CostMeter::Work::kQuery, own)};
}

Vitals Recorder::vitals() const {
  Vitals vitals = pipeline_->vitals();
  vitals.is_paused = governor_.mode().is_paused;
  vitals.excessive_hooks = governor_.excessive_hooks();
  sampler_->describe(vitals);
  return vitals;
}

Statistics Recorder::statistics() const {
  Statistics statistics = pipeline_->statistics();
  const Spent total = spent();
  statistics.pace = governor_.pace();
  statistics.budget = governor_.budget();
  statistics.limit = governor_.limit();
  statistics.daemon_time = total.daemon + total.workers + total.merging;
  statistics.kernel_time = total.kernel;
  statistics.daemon_bytes += own_memory_bytes();
  statistics.bpf_bytes = bpf_bytes();
  statistics.memory_evictions = memory_.evictions();
  statistics.features["memory"] =
      memory_.state(statistics.files_without_lines, statistics.files_without_table);
  statistics.features["adaptive"] = governor_.state();
  statistics.features["triggers"] = !triggers_ ? "off"
                                    : sampler_->pressure()
                                        ? "on"
                                        : "on, but not for pressure: the kernel needs psi=1";
  sampler_->describe(statistics);
  return statistics;
}

}  // namespace wick
