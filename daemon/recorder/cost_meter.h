// Sets apart the process's CPU time while some kind of work is under way, on whichever threads it is done.
// Runs on the loop's thread.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <utility>

namespace wick {

class CostMeter {
 public:
  // Time in which both are under way is the first's.
  enum class Work : uint8_t { kScan, kQuery };

  explicit CostMeter(std::function<std::chrono::nanoseconds()> cpu_time) : cpu_time_(std::move(cpu_time)) {}

  void begin(Work work) { change(work, 1); }
  void end(Work work) { change(work, -1); }

  [[nodiscard]] bool is_under_way(Work work) const { return under_way_[static_cast<size_t>(work)] > 0; }

  // Up to the moment at which the process had taken `now`.
  [[nodiscard]] std::chrono::nanoseconds spent_on(Work work, std::chrono::nanoseconds now) const {
    const bool is_charged = is_under_way(work) && (work == Work::kScan || !is_under_way(Work::kScan));
    return spent_[static_cast<size_t>(work)] + (is_charged ? now - changed_ : std::chrono::nanoseconds());
  }

 private:
  void change(Work work, int by) {
    const std::chrono::nanoseconds now = cpu_time_();
    spent_ = {spent_on(Work::kScan, now), spent_on(Work::kQuery, now)};
    changed_ = now;
    under_way_[static_cast<size_t>(work)] += by;
  }

  std::function<std::chrono::nanoseconds()> cpu_time_;
  std::array<int, 2> under_way_{};
  std::array<std::chrono::nanoseconds, 2> spent_{};
  std::chrono::nanoseconds changed_{};
};

}  // namespace wick
