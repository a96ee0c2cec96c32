// The states of single threads over time, in equal steps that may be shorter than a second.
//
// The step widens as profiles are added, and only the most interesting threads so far have steps at all. So
// memory is bounded, but for a few numbers a thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/query/query.h"
#include "analysis/reports/report.h"
#include "base/result.h"
#include "profile/metric.h"

namespace wick {

enum LaneState : uint8_t { kLaneRunning, kLaneRunnable, kLaneBlocked, kLaneParked, kLaneStates };
using StateTimes = std::array<int64_t, kLaneStates>;  // Nanoseconds.

struct LaneStep {
  StateTimes fine{};
  StateTimes spread{};  // Of rows without a fine time.
};

struct ThreadLane {
  std::string host;  // Only where several are read.
  int64_t pid = 0;
  int64_t tid = 0;  // 0 for the rows of a process that name no thread.
  std::string comm;
  std::string thread;
  StateTimes sums{};
  int64_t stalled = 0;  // In stalls that are not parked waits.
  int64_t woke = 0;     // In those of other threads that this one ended.
  // If it was crowded out for a while, its steps lack some of what happened before this.
  std::optional<WallTime> whole_since;
  std::vector<LaneStep> steps;
};

struct LanesTable {
  std::string metric;
  std::string unit;
  Summary summary;
  WallTime first;
  std::chrono::nanoseconds step{};
  size_t steps = 0;
  std::vector<ThreadLane> lanes;  // The most interesting first, but each process's together.
  size_t all_lanes = 0;
};

class Lanes {
 public:
  static constexpr size_t kShownLanes = 40;
  static constexpr bool kNeedsAllFrames = true;

  // At most `width` steps, for each of `most_kept` threads. `range` is the one that the profiles were cut to.
  explicit Lanes(const TimeRange& range = {}, int64_t width = 600, size_t most_kept = 500)
      : range_(range), width_(width), most_kept_(most_kept) {}

  Result<> add(const Profile& profile);

  // Those that stalled longest or ended such stalls, and then the busiest.
  [[nodiscard]] LanesTable table(size_t most = kShownLanes) const;

 private:
  using Steps = absl::flat_hash_map<int64_t, LaneStep>;  // Numbered from the epoch.

  struct Thread {
    ThreadLane lane;
    bool has_rows = false;  // Else it is only known as a waker.
  };

  uint32_t thread_of(const std::string& host, int64_t pid, int64_t tid);
  uint32_t thread_of(const Profile& profile, LabelSetId labels);
  void count_stall(const Profile& profile, const Sample& row, TimeSpan stretch, uint32_t thread);
  void cover(TimeSpan span);
  void keep_best(std::vector<uint32_t> candidates);
  void sort_by_interest(std::vector<uint32_t>& threads) const;
  [[nodiscard]] int64_t step_of(WallTime time) const { return time.time_since_epoch() / step_; }
  [[nodiscard]] int64_t step_count() const;

  TimeRange range_;
  int64_t width_;
  size_t most_kept_;
  Metric metric_{"wall"};
  Summary summary_;
  std::optional<TimeSpan> span_;
  std::chrono::nanoseconds step_ = kSampleSlot;
  absl::flat_hash_map<std::tuple<std::string, int64_t, int64_t>, uint32_t> ids_;
  std::vector<Thread> threads_;
  absl::flat_hash_map<uint32_t, Steps> kept_;
};

// The header, `first_ns`, `step_ns`, `steps`, `all_lanes` and `lanes`. A lane has `fine` and `spread`, each
// with an array of the steps' nanoseconds for every state that occurs.
nlohmann::json lanes_json(const LanesTable& table, const Omissions& omissions);

}  // namespace wick
