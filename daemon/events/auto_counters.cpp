// Chooses the counters for `auto`.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/units.h"
#include "daemon/events/open.h"

namespace wick {
namespace {

using std::chrono::nanoseconds;

struct Reading {
  nanoseconds time = nanoseconds::max();
  uint64_t count = 0;
};

// The fastest batch is the one that nothing interrupted.
Result<Reading> time_reads(const Event& event) {
  constexpr int kBatches = 16;
  constexpr int kReads = 16;
  const Fd counter = WICK_TRY(open_on_this_thread(event));
  Reading reading;
  for (int batch = 0; batch < kBatches; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kReads; ++i) {
      if (::read(counter.get(), &reading.count, sizeof(reading.count)) < 0)
        return fail_errno("cannot read " + event.name);
    }
    reading.time = std::min(reading.time, (std::chrono::steady_clock::now() - start) / kReads);
  }
  return reading;
}

}  // namespace

Result<nanoseconds> measure_read_cost(const Event& event) {
  const Reading software = WICK_TRY(find_counter("page-faults").and_then(time_reads));
  const Reading reading = WICK_TRY(time_reads(event));
  if (reading.count == 0) return fail(fmt::format("the counter of {} stays at 0", event.name));
  return std::max(reading.time - software.time, nanoseconds(0));
}

AutoCounters choose_auto_counters(const ReadCost& read_cost) {
  AutoCounters chosen;
  std::string obstacle;
  for (const char* const name : {"cycles", "instructions"}) {
    const Event event = find_counter(name).value();
    const Result<nanoseconds> cost = read_cost(event);
    if (cost && *cost <= kMaxReadCost) {
      chosen.state += (chosen.counters.empty() ? "" : ", ") + event.name;
      chosen.counters.push_back(event);
    } else if (obstacle.empty()) {
      obstacle = cost ? fmt::format(
                            "reading {} would add {} to each context switch; name it in "
                            "sampling.counters or --counters to count it anyway",
                            name, format_duration(*cost))
                      : cost.error().message;
    }
  }
  if (!obstacle.empty()) chosen.state += (chosen.counters.empty() ? "none: " : "; ") + obstacle;
  return chosen;
}

AutoCounters choose_auto_counters() {
  if (!has_pmu()) return {.state = fmt::format("none: {}", kNoPmu)};
  return choose_auto_counters(measure_read_cost);
}

}  // namespace wick
