#include "daemon/recorder/burst.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace wick {

void Burst::amend(Drain& drain) {
  std::vector<Count> others;
  for (Count& count : drain.counts) {
    for (__u64& counter : count.value.counters) had_counters_ |= std::exchange(counter, 0) != 0;
    if (count.value.samples == 0 && count.value.amount == 0) continue;
    (is_wait(count.key) ? waits_ : others).push_back(std::move(count));
  }
  drain.counts = std::move(others);
  if (!ended_ || drain.time < *ended_) return;

  const std::chrono::nanoseconds length = std::max(*ended_ - began_, Time::duration(1));
  const double weight = std::chrono::duration<double>(gap_.length + length) / length;
  const uint32_t first = number_of(second_of(gap_.start));
  const uint32_t last = number_of(second_of(gap_.end() + length));
  for (Count& count : std::exchange(waits_, {})) {
    count.value.amount = std::llround(static_cast<double>(count.value.amount) * weight);
    count.key.second = first;
    count.key.until = last > first ? last : 0;
    drain.counts.push_back(std::move(count));
  }
  if (std::exchange(had_counters_, false)) drain.lost["counter_seconds"] += last - first;
}

}  // namespace wick
