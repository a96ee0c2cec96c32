// A metric and the states of threads over time, in equal steps.
//
// The step widens as profiles are added, so memory follows the number of steps and not the time range.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/query/names.h"
#include "analysis/query/snapshots.h"
#include "analysis/reports/metric.h"
#include "analysis/reports/name_table.h"
#include "analysis/reports/summary.h"
#include "base/result.h"

namespace wick {

// The metric, and the nanoseconds that threads spent in each state.
struct Occupancy {
  int64_t value = 0;
  int64_t running = 0;
  int64_t runnable = 0;
  int64_t blocked = 0;

  void add(const Occupancy& other);
};

struct TimelineStep {
  WallTime start;
  std::chrono::nanoseconds recorded{};
  Occupancy occupancy;
  // Some samples are known only to a coarser time than the step, and were spread evenly.
  bool is_spread = false;
  bool has_snapshot = false;  // Without one, a level is not known.
};

// One thread, process or label value.
struct Lane {
  std::string name;
  Occupancy sum;
  std::vector<Occupancy> steps;
};

struct TimelineTable {
  std::string metric;
  std::string unit;
  Summary summary;
  std::chrono::seconds step{};
  bool has_states = false;
  int64_t undated = 0;  // The part of the total that is in no step, since its profile has no time.
  std::vector<TimelineStep> steps;
  std::vector<RateChange> rates;  // In order. Each has another frequency than the one before.
  std::vector<Lane> lanes;        // The heaviest first.
  size_t all_lanes = 0;
};

class Timeline {
 public:
  static constexpr int64_t kMostSteps = 100'000;

  // Without a step, it takes a round one that gives at most `width` of them, and is no finer than the
  // samples' times. `by` names the lanes, as for label_row_name(), or is empty.
  Timeline(std::string metric, std::optional<std::chrono::seconds> step, const std::string& by,
           int64_t width = 72)
      : metric_(std::move(metric)),
        by_(label_key(by)),
        width_(width),
        is_fixed_(step),
        step_(step.value_or(std::chrono::seconds(1))) {}

  // With only the latest snapshot of a level, as for any other analysis.
  Result<> add(const Profile& profile);

  // With every snapshot, which are what the steps of a level show.
  Result<> add_snapshots(const Profile& profile, const Readings& readings);

  // With the first `lanes` lanes, or all of them if it is 0.
  [[nodiscard]] Result<TimelineTable> table(size_t lanes) const;

 private:
  static constexpr SecondSpan kNoSpan{UnixSecond::max(), UnixSecond::min()};

  using Cells = absl::flat_hash_map<std::pair<uint32_t, int64_t>, Occupancy>;  // By lane, and step.

  using Amounts = std::map<uint32_t, int64_t>;  // Of a level, by lane.
  struct LaneReading {
    Reading reading;
    size_t place = 0;
    Amounts amounts;
  };

  // The latest snapshot that was taken in each step of so many seconds. A step without one is not there.
  [[nodiscard]] std::map<int64_t, Amounts> levels_by_step(int64_t step) const;
  Result<> cover(SecondSpan span, std::chrono::seconds detail);
  void spread(uint32_t lane, SecondSpan span, const Occupancy& occupancy);
  // Steps are numbered from the epoch, and have an index in the table.
  [[nodiscard]] int64_t step_of(UnixSecond second) const { return second.time_since_epoch() / step_; }
  [[nodiscard]] size_t index_of(int64_t step) const { return step - step_of(span_.first); }
  [[nodiscard]] size_t last_index(SecondSpan span) const {
    return index_of(step_of(span.last - std::chrono::seconds(1)));
  }
  [[nodiscard]] SecondSpan span_of(int64_t step) const {
    return {UnixSecond(step * step_), UnixSecond((step + 1) * step_)};
  }
  void add_times(TimelineTable& table) const;
  Result<> add_lanes(TimelineTable& table, const Cells& cells, size_t limit) const;
  uint32_t lane_of(const Profile& profile, const Sample& sample);

  Metric metric_;
  std::string by_;
  int64_t width_;
  bool is_fixed_;
  std::chrono::seconds step_;
  SecondSpan span_ = kNoSpan;
  Summary summary_;
  RecordedTime recorded_;
  std::vector<RateChange> rates_;
  std::vector<std::pair<SecondSpan, std::chrono::seconds>> coarse_;  // With their detail.
  bool has_states_ = false;
  int64_t undated_ = 0;
  NameTable lanes_;
  Cells cells_;  // Without the values of a level.
  std::vector<LaneReading> levels_;
  size_t places_ = 0;
};

}  // namespace wick
