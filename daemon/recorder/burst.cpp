#include "daemon/recorder/burst.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace wick {
namespace {

uint32_t unix_second(WallTime time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

}  // namespace

void Burst::withhold(Drain& drain) {
  std::vector<Count> others;
  for (Count& count : drain.counts) {
    for (__u64& counter : count.value.counters) had_counters_ |= std::exchange(counter, 0) != 0;
    if (count.value.samples == 0 && count.value.amount == 0) continue;
    (is_wait(count.key) ? waits_ : others).push_back(std::move(count));
  }
  drain.counts = std::move(others);
}

void Burst::release(Drain& drain, WallTime ended) {
  withhold(drain);
  const double weight = std::chrono::duration<double>(ended - gap_began_) / (ended - began_);
  const uint32_t first = unix_second(gap_began_);
  const uint32_t last = unix_second(ended);
  for (Count& count : std::exchange(waits_, {})) {
    count.value.amount = std::llround(static_cast<double>(count.value.amount) * weight);
    count.key.second = first;
    count.key.until = last > first ? last : 0;
    drain.counts.push_back(std::move(count));
  }
  if (had_counters_) drain.lost["counter_seconds"] += last - first;
}

}  // namespace wick
