// simulated_host CPUS MINUTES adaptive|fixed FOLDER: a host whose CPUs are all busy, at the default budgets.
//
// The samples, the clock and the kernel's cost are made up. What follows the kernel is real and is timed: the
// stack table, naming by the worker, the window, its journal, the encoding and the controller. It prints a
// line of JSON for each minute, and needs root to load the BPF maps.
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "daemon/budget/disk_allowance.h"
#include "daemon/config/config.h"
#include "daemon/kernel/bpf_feed.h"
#include "daemon/recorder/memory_plan.h"
#include "daemon/stacks/file_table.h"
#include "daemon/stacks/stack_table.h"
#include "daemon/window/window.h"
#include "profile/store/journal.h"
#include "profile/transform/resample.h"
#include "runtimes/runtime.h"

extern "C" char __executable_start, etext;

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kFile = 2;
constexpr uint32_t kDepth = 25;

// What the kernel's part has been measured to take in a slow virtual machine, and the load on each CPU.
constexpr Seconds kSample = 40us;
constexpr Seconds kWait = 30us;
constexpr Seconds kSwitch = 400ns;
constexpr double kSwitchesASecond = 2000;
constexpr double kThreadsInShortWaits = 1;

Seconds cpu_time() { return Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

// This program stands for the services' binary.
std::shared_ptr<const MappedFile> own_program() {
  struct stat status{};
  ::stat("/proc/self/exe", &status);
  return MappedFile::announced({.id = kFile,
                                .key = {status.st_ino, static_cast<__u64>(status.st_size),
                                        status.st_mtim.tv_sec, static_cast<__u32>(status.st_mtim.tv_nsec)},
                                .tid = static_cast<__u32>(::getpid())});
}

struct Raw {
  wick_count_key key;
  uint64_t amount;
  uint32_t path;
};

// 50 trunks of 20 frames, each with 7,776 ways through five more. Eight threads a CPU, in 32 services.
class Load {
 public:
  std::vector<Raw> second(uint32_t cpus, const Pace& pace, uint32_t time) {
    std::vector<Raw> counts;
    const auto add = [&](double number, wick_kind kind, Seconds weight) {
      for (int i = 0; i < number; ++i) {
        const uint32_t thread = random_() % (cpus * 8);
        Raw raw{{.pid = 100 + thread % 32,
                 .tid = 1000 + thread,
                 .second = time,
                 .program = kFile,
                 .kind = static_cast<__u16>(kind)},
                static_cast<uint64_t>(weight / 1ns),
                static_cast<uint32_t>(random_() % (50 * 7776))};
        fmt::format_to(raw.key.comm, "service{}", thread % 32);
        fmt::format_to(raw.key.thread, "worker{}", thread % 8);
        counts.push_back(raw);
      }
    };
    add(cpus * pace.frequency, WICK_KIND_CPU, 1.0s / pace.frequency);
    add(cpus * kThreadsInShortWaits * (1.0s / pace.threshold), WICK_KIND_BLOCKED, pace.threshold);
    return counts;
  }

  static void describe(uint32_t path, wick_stack_record& record) {
    const uint64_t text = &etext - &__executable_start;
    const wick_mapping mapping{.file = kFile};
    for (uint32_t level = 0, rest = path / 50; level < kDepth; ++level, rest /= 6) {
      const uint64_t place = (path % 50 * kDepth + level) * 6 + rest % 6;
      record.frames[level] = wick_frame(&mapping, text / 2 + place * 2654435761 % (text / 2));
    }
    record.id = uint64_t{1} << 63 | uint64_t{record.epoch} << 32 | path;
  }

 private:
  std::mt19937 random_{1};
};

class Host {
 public:
  Host(EventLoop& loop, Feed& feed, uint32_t cpus, bool adapts, const std::string& folder)
      : cpus_(cpus), files_(loop, feed, [] {}), journal_(folder) {
    files_.add(own_program());
    if (adapts) window_.limit_files(DiskAllowance(budget_.bytes_per_second));
    window_.change(WindowSettings{.has_waits = true});
    window_.set_memory_limits(plan_.window, plan_.symbol_cache);
  }

  Result<> run_minute(bool adapts) {
    Seconds kernel{};
    Seconds daemon{};
    size_t rows = 0;
    size_t stored = 0;
    for (int second = 0; second < 60; ++second) {
      const Pace pace = controller_.pace();
      const std::vector<Raw> counts = load_.second(cpus_, pace, window_.end().time_since_epoch() / 1s);
      const double samples = cpus_ * pace.frequency;
      const double waits = static_cast<double>(counts.size()) - samples;
      Costs costs{.elapsed = 1s,
                  .samples = samples * kSample,
                  .waits = waits * kWait,
                  .switches = cpus_ * kSwitchesASecond * kSwitch};
      costs.sample_rows = samples;
      costs.wait_rows = waits;
      const Seconds began = cpu_time();
      const Seconds worker_began = worker_.cpu_time();
      window_.change(Sampling{pace.frequency, pace.threshold});
      window_.add(drain(counts));
      WICK_CHECK(journal_.update(window_.profile(), window_.revision()));
      if (second == 59 || window_.has_begun_to_fill()) stored += rotate();
      costs.daemon = cpu_time() - began;
      costs.workers = worker_.cpu_time() - worker_began;
      if (adapts) controller_.step(costs);
      kernel += costs.samples + costs.waits + costs.switches;
      daemon += costs.daemon + costs.workers;
      rows += counts.size();
    }
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    const size_t memory = usage.ru_maxrss * 1024 + 2 * worker_.usage().memory_bytes + plan_.maps.bytes(cpus_);
    fmt::print(
        R"({{"hz": {}, "threshold_ms": {}, "rows": {}, "daemon_seconds": {}, "cpu": {}, "disk": {}, "memory": {}}})"
        "\n",
        controller_.pace().frequency, controller_.pace().threshold / 1ms, rows, daemon.count(),
        (kernel + daemon) / 1min / budget_.cores, static_cast<double>(stored) / 60 / budget_.bytes_per_second,
        static_cast<double>(memory) / static_cast<double>(config_.budget.memory));
    return {};
  }

 private:
  Drain drain(const std::vector<Raw>& counts) {
    Drain drain{.time = steady_ += 1s};
    for (const Raw& raw : counts) {
      Load::describe(raw.path, record_);
      stacks_.add(record_);
      drain.counts.push_back({raw.key,
                              {raw.key.kind == WICK_KIND_CPU, raw.amount},
                              nullptr,
                              stacks_.find(record_.id),
                              files_.use(kFile)});
    }
    if (stacks_.bytes() > plan_.epoch_stacks) ++record_.epoch;
    stacks_.forget_other_epochs(record_.epoch);
    return drain;
  }

  size_t rotate() {
    size_t size = 0;
    const auto stored = window_.store([&size](const Profile&, std::string_view bytes) {
      size = bytes.size();
      return true;
    });
    controller_.note_window(static_cast<double>(stored->full_size));
    journal_.discard();
    return size;
  }

  uint32_t cpus_;
  Config config_;
  MemoryPlan plan_ = plan_memory(config_.budget.memory, cpus_);
  Budget budget_{{config_.sampling.frequency, config_.off_cpu.threshold},
                 config_.budget.cpu* cpus_,
                 static_cast<double>(disk_per_day({}, cpus_)) / 86'400,
                 config_.storage.rotate};
  Controller controller_{budget_};
  Load load_;
  FileTable files_;
  StackTable stacks_{files_};
  wick_stack_record record_{.type = WICK_RECORD_STACK, .depth = kDepth, .end = WICK_END_ROOT};
  std::chrono::steady_clock::time_point steady_;
  Worker worker_;
  Window window_{worker_, std::chrono::system_clock::now(), steady_};
  Journal journal_;
};

Result<> simulate(const std::vector<std::string>& words) {
  if (words.size() != 4) return fail("usage: simulated_host CPUS MINUTES adaptive|fixed FOLDER");
  const std::unique_ptr<EventLoop> loop = WICK_TRY(EventLoop::create());
  const std::unique_ptr<Programs> programs = WICK_TRY(Programs::load());
  TargetFilter targets(*programs);
  const std::unique_ptr<Feed> feed = WICK_TRY(BpfFeed::open(*loop, *programs, targets));
  Host host(*loop, *feed, std::stoi(words[0]), words[2] == "adaptive", words[3]);
  for (int minutes = std::stoi(words[1]); minutes > 0; --minutes)
    WICK_CHECK(host.run_minute(words[2] == "adaptive"));
  return {};
}

}  // namespace
}  // namespace wick

int main(int argc, char** argv) {
  if (const auto status = wick::run_worker_if_asked(argc, argv, wick::runtime_parsers())) return *status;
  const wick::Result<> outcome = wick::simulate({argv + 1, argv + argc});
  if (!outcome) fmt::print(stderr, "{}\n", outcome.error().text());
  return outcome ? 0 : 1;
}
