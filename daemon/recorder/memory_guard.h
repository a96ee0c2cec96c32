// Measures what Wick takes against budget.memory, and says when to give some back. Runs on the loop's thread.
//
// The plan alone cannot keep the budget: threads on the host, one second's counts and malloc's holes have no
// limit of their own.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "daemon/recorder/memory_plan.h"
#include "symbolizer/worker/shared_room.h"

namespace wick {

class MemoryGuard {
 public:
  using Time = std::chrono::steady_clock::time_point;

  MemoryGuard(size_t budget, uint32_t cpus);
  void set_budget(size_t budget);

  // The limits for now, which are lower under pressure.
  [[nodiscard]] MemoryPlan plan() const { return pressed_at_ ? plan_.under_pressure() : plan_; }
  [[nodiscard]] const std::shared_ptr<SharedRoom>& shared_room() const { return room_; }

  // Call it about once a second, and then apply plan(). Returns whether the caller should evict its caches.
  bool check(size_t kernel_bytes, Time now);

  [[nodiscard]] uint64_t evictions() const { return evictions_; }

  // For `status`.
  [[nodiscard]] std::string state(size_t reduced_files, size_t files_without_table) const;

 private:
  [[nodiscard]] size_t high_mark() const { return budget_ - 2 * plan_.margin; }

  uint32_t cpus_;
  size_t asked_budget_ = 0;
  size_t budget_ = 0;  // No less than this host needs.
  MemoryPlan plan_;
  size_t first_map_bytes_ = 0;
  std::shared_ptr<SharedRoom> room_ = std::make_shared<SharedRoom>();
  std::optional<Time> pressed_at_;  // The last time, while the pressure lasts.
  Time next_eviction_;
  uint64_t evictions_ = 0;
  bool has_checked_ = false;
};

}  // namespace wick
