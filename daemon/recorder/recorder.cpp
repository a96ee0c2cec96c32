#include "daemon/recorder/recorder.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/abandonable.h"
#include "bpf/skeleton.h"
#include "daemon/kernel/host.h"
#include "daemon/kernel/programs.h"
#include "daemon/stacks/collector.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// About 64 MiB with their stacks.
constexpr size_t kMaxBacklog = 150'000;

// Each mapped file takes a descriptor or two.
void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::chrono::nanoseconds own_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Without mapped files, most of which are the BPF maps.
size_t own_memory_bytes() {
  size_t size = 0;
  size_t resident = 0;
  size_t shared = 0;
  std::ifstream("/proc/self/statm") >> size >> resident >> shared;
  return (resident - shared) * ::getpagesize();
}

}  // namespace

Recorder::Recorder(EventLoop& loop, std::unique_ptr<Programs> programs, const Config& config)
    : loop_(loop),
      programs_(std::move(programs)),
      targets_(*programs_),
      hooks_(*programs_),
      window_(worker_, {.frequency = config.sampling.frequency}) {
  totals_.lost = {{"backlog", 0}, {"names", 0}};
}

Result<std::unique_ptr<Recorder>> Recorder::start(EventLoop& loop, const Config& config) {
  WICK_CHECK(check_host());
  allow_many_descriptors();
  ::mallopt(M_ARENA_MAX, 2);  // Short-lived threads open files, and each new arena would keep memory.
  std::unique_ptr<Recorder> recorder(new Recorder(loop, WICK_TRY(Programs::load()), config));
  recorder->fork_hook_ = WICK_TRY(attach(recorder->programs_->skeleton().progs.on_fork));
  recorder->collector_ = WICK_TRY(Collector::start(loop, *recorder->programs_, recorder->targets_));
  WICK_CHECK(recorder->reconfigure(config));
  recorder->schedule_drain();
  return recorder;
}

Recorder::~Recorder() {
  stop_draining();
  worker_.cancel();
}

// What a user can get wrong is tried first, so that a bad configuration changes nothing.
Result<> Recorder::reconfigure(const Config& config) {
  std::optional<PerfEvents> new_events;
  if (!events_ || config.sampling.counters != sampling_.counters ||
      config.sampling.events != sampling_.events) {
    new_events = WICK_TRY(PerfEvents::open(*programs_, config.sampling));
  }
  drain();  // Names that are still undecided are judged by the old globs.
  WICK_CHECK(targets_.set(config.targets));

  if (new_events) {
    if (events_) events_->stop();
    drain();  // Their counts belong in the old columns.
    events_ = std::move(new_events);
    WICK_CHECK(events_->start());
  }
  sampling_ = config.sampling;
  WICK_CHECK(hooks_.set(config.off_cpu, !events_->counter_columns().empty()));
  if (!timers_) timers_ = WICK_TRY(Timers::start(*programs_, sampling_.frequency));
  WICK_CHECK(timers_->set_frequency(sampling_.frequency));

  const WindowSettings settings{sampling_.frequency, config.labels, hooks_.records_waits(),
                                events_->counter_columns(), events_->event_columns()};
  collector_->drain([this, settings](Drain drain) {
    window_thread_.post([this, settings] { window_.change(settings); });
    pass_to_window(std::move(drain), [](Window&) {});
  });
  return {};
}

void Recorder::stop_draining() { loop_.cancel(next_drain_); }

// Just after each second of the wall clock, so that a drain holds one second's counts.
void Recorder::schedule_drain() {
  const auto into_second = std::chrono::system_clock::now().time_since_epoch() % 1s;
  next_drain_ = loop_.after(1s - into_second, [this] {
    targets_.refresh_cgroups();
    drain();
    schedule_drain();
  });
}

void Recorder::with_window(WindowJob job) {
  collector_->drain_with_open_waits(
      [this, job = std::move(job)](Drain drain) { pass_to_window(std::move(drain), job); });
}

void Recorder::drain() {
  collector_->drain([this](Drain drain) { pass_to_window(std::move(drain), nullptr); });
}

void Recorder::count_loss(const std::string& cause, uint64_t amount) {
  totals_.lost[cause] += amount;
  unreported_[cause] += amount;
}

void Recorder::pass_to_window(Drain drain, WindowJob job) {
  if (backlog_ > kMaxBacklog) {
    for (const Count& count : std::exchange(drain.counts, {}))
      count_loss("backlog", std::max<uint64_t>(count.value.samples, 1));
  }
  for (const Count& count : drain.counts) {
    if (count.value.samples == 0) continue;
    totals_.samples += count.value.samples;
    const std::string_view reason = count.why_broken();
    if (!reason.empty()) totals_.broken[std::string(reason)] += count.value.samples;
  }
  for (const auto& [cause, amount] : drain.lost) count_loss(cause, amount);
  const auto is_zero = [](const auto& loss) { return loss.second == 0; };
  if (!job && drain.counts.empty() && std::ranges::all_of(unreported_, is_zero)) return;  // Wakes no thread.
  drain.lost = std::exchange(unreported_, {});

  backlog_ += drain.counts.size();
  window_thread_.post([this, drain = std::move(drain), job = std::move(job)] {
    loop_.post([this, counts = drain.counts.size(), lost = window_.add(drain)] {
      backlog_ -= counts;
      for (const auto& [cause, amount] : lost) totals_.lost[cause] += amount;
    });
    if (job) job(window_);
  });
}

Statistics Recorder::statistics() const {
  Statistics statistics = totals_;
  statistics.files = collector_->files().size();
  statistics.daemon_time = own_cpu_time() + abandonable_cpu_time();
  statistics.daemon_bytes = own_memory_bytes();
  for (const WorkerUsage& usage : {worker_.usage(), collector_->files().worker_usage()}) {
    statistics.daemon_time += usage.cpu;
    statistics.daemon_bytes += usage.memory_bytes;
    statistics.worker_restarts += usage.restarts;
  }
  statistics.bpf_bytes = programs_->memory_bytes();
  for (const wick_cpu& cpu : programs_->cpus()) {
    statistics.stack_copies += cpu.stack_copies;
    for (const __u64 nanoseconds : cpu.nanoseconds)
      statistics.bpf_time += std::chrono::nanoseconds(nanoseconds);
  }
  statistics.features = {{"cpu", targets_.all_have_exited() ? "idle: every target process has exited" : "on"},
                         {"off_cpu", hooks_.state()},
                         {"counters", events_->counters_state()},
                         {"events", events_->events_state()}};
  return statistics;
}

}  // namespace wick
