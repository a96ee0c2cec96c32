#include "daemon/recorder/recorder.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "daemon/kernel/host.h"
#include "daemon/kernel/programs.h"
#include "daemon/stacks/collector.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// About 64 MiB with their stacks.
constexpr size_t kMaxBacklog = 150'000;

WindowSettings window_settings(const Config& config) { return {config.sampling.frequency, config.labels}; }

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
      window_(worker_, std::chrono::system_clock::now(), window_settings(config)) {
  totals_.lost = {{"backlog", 0}, {"names", 0}};
}

Result<std::unique_ptr<Recorder>> Recorder::start(EventLoop& loop, const Config& config) {
  WICK_CHECK(check_host());
  allow_many_descriptors();
  ::mallopt(M_ARENA_MAX, 2);  // Short-lived threads open files, and each new arena would keep memory.
  std::unique_ptr<Recorder> recorder(new Recorder(loop, WICK_TRY(Programs::load()), config));
  WICK_CHECK(recorder->targets_.set(config.targets));
  recorder->collector_ = WICK_TRY(Collector::start(loop, *recorder->programs_, recorder->targets_));
  recorder->timers_ = WICK_TRY(Timers::start(*recorder->programs_, config.sampling.frequency));
  recorder->schedule_drain();
  return recorder;
}

Recorder::~Recorder() {
  stop_sampling();
  worker_.cancel();
}

Result<> Recorder::reconfigure(const Config& config) {
  with_window([](Window&) {});  // Names that are still undecided are judged by the old globs.
  WICK_CHECK(targets_.set(config.targets));
  if (timers_) WICK_CHECK(timers_->set_frequency(config.sampling.frequency));
  with_window([settings = window_settings(config)](Window& window) { window.change(settings); });
  return {};
}

void Recorder::stop_sampling() {
  timers_.reset();
  loop_.cancel(next_drain_);
}

// Just after each second of the wall clock, so that a drain holds one second's counts.
void Recorder::schedule_drain() {
  const auto into_second = std::chrono::system_clock::now().time_since_epoch() % 1s;
  next_drain_ = loop_.after(1s - into_second, [this] {
    targets_.refresh_cgroups();
    with_window(nullptr);
    schedule_drain();
  });
}

void Recorder::with_window(WindowJob job) {
  collector_->drain([this, job = std::move(job)](Drain drain) { pass_to_window(std::move(drain), job); });
}

void Recorder::count_loss(const std::string& cause, uint64_t amount) {
  totals_.lost[cause] += amount;
  unreported_[cause] += amount;
}

void Recorder::pass_to_window(Drain drain, WindowJob job) {
  if (backlog_ > kMaxBacklog) {
    for (const Count& count : std::exchange(drain.counts, {})) count_loss("backlog", count.value.samples);
  }
  for (const Count& count : drain.counts) {
    totals_.samples += count.value.samples;
    const std::string_view reason = count.why_broken();
    if (!reason.empty()) totals_.broken[std::string(reason)] += count.value.samples;
  }
  for (const auto& [cause, amount] : drain.lost) count_loss(cause, amount);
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
  statistics.daemon_time = own_cpu_time();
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
  statistics.features["cpu"] = "on";
  return statistics;
}

}  // namespace wick
