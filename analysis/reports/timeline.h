// A metric and the states of threads over time, in equal steps.
//
// The step widens as profiles are added, so memory follows the number of steps and not the time range.
// A row is spread evenly over its stretch. One that is known only to the second goes to the part of each
// second that its profile covers, as in analysis/query/range_cut.h.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/incidents/process_events.h"
#include "analysis/query/gauges.h"
#include "analysis/query/needs.h"
#include "analysis/query/query.h"
#include "analysis/query/snapshots.h"
#include "analysis/reports/name_table.h"
#include "analysis/reports/summary.h"
#include "base/result.h"
#include "profile/metric.h"
#include "profile/names.h"

namespace wick {

// The metric, and the nanoseconds that threads spent in each state.
struct Occupancy {
  int64_t value = 0;
  int64_t running = 0;
  int64_t runnable = 0;
  int64_t blocked = 0;

  void add(const Occupancy& other);
  bool operator==(const Occupancy&) const = default;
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
  std::chrono::nanoseconds step{};
  bool has_states = false;
  int64_t undated = 0;     // The part of the total that is in no step, since its profile has no time.
  int64_t unrecorded = 0;  // Nor is the start of a stall that began before the recorded time.
  Occupancy spread;  // If steps are not whole seconds: all that is known only to the second, or less well.
  std::vector<TimelineStep> steps;
  std::vector<RateChange> rates;  // In order. Each has another frequency or stall length.
  std::vector<Lane> lanes;        // The heaviest first.
  size_t all_lanes = 0;
  ProcessEvents processes;
};

// Of --step. Nothing if the text is empty.
Result<std::optional<std::chrono::nanoseconds>> parse_step(std::string_view text);

class Timeline {
 public:
  static constexpr int64_t kMostSteps = 100'000;
  static constexpr bool kNeedsAllFrames = true;

  // Without a step, it takes a round one that gives at most `width` of them, and is no finer than the
  // samples' times. `by` names the lanes, as for label_row_name(), or is empty.
  Timeline(const Query& query, std::optional<std::chrono::nanoseconds> step, const std::string& by,
           int64_t width = 72);

  [[nodiscard]] Needs needs() const;

  // With only the latest snapshot of a level, as for any other analysis.
  Result<> add(const Profile& profile);

  // With every snapshot, which are what the steps of a level show.
  Result<> add_snapshots(const Profile& profile, const Readings& readings);

  // Past a million processes, only the first have events. A timeline says that it shows few of them anyway.
  Result<> add_processes(const Profile& profile) {
    has_room_for_processes_ = has_room_for_processes_ && processes_.add(profile).has_value();
    return {};
  }

  // With the first `lanes` lanes, or all of them if it is 0. Once, after the last profile.
  [[nodiscard]] Result<TimelineTable> table(size_t lanes);

 private:
  static constexpr TimeSpan kNoSpan{WallTime::max(), WallTime::min()};

  using Cells = absl::flat_hash_map<std::pair<uint32_t, int64_t>, Occupancy>;  // By lane, and step.

  using Amounts = std::map<uint32_t, int64_t>;  // Of a level, by lane.
  struct LaneReading {
    Reading reading;
    size_t place = 0;
    Amounts amounts;
  };

  // Rows of one lane with the same times.
  struct Sum {
    uint32_t lane = 0;
    TimeSpan span;
    Occupancy occupancy;
  };
  struct Rows;

  Result<> add_gauges(const Profile& profile, std::span<const int64_t> weights);
  Rows add_up(const Profile& profile, std::span<const int64_t> weights);
  // The latest snapshot that was taken in each step of this length. A step without one is not there.
  [[nodiscard]] std::map<int64_t, Amounts> levels_by_step(std::chrono::nanoseconds step) const;
  Result<> cover(TimeSpan span, std::chrono::nanoseconds finest_step);
  // Adds the share that lies in `part`, and returns its value.
  int64_t spread(const Sum& sum, TimeSpan part);
  void spread_by_second(const Sum& sum, TimeSpan covered);
  // Steps are numbered from the epoch, and have an index in the table.
  [[nodiscard]] int64_t step_of(WallTime time) const { return time.time_since_epoch() / step_; }
  [[nodiscard]] size_t index_of(int64_t step) const { return step - step_of(span_.first); }
  [[nodiscard]] size_t last_index(TimeSpan span) const {
    return index_of(step_of(span.last - std::chrono::nanoseconds(1)));
  }
  [[nodiscard]] TimeSpan span_of(int64_t step) const;
  int64_t place_early_stalls();
  void add_times(TimelineTable& table) const;
  Result<> add_lanes(TimelineTable& table, const Cells& cells, size_t limit) const;
  uint32_t lane_of(const Profile& profile, const Sample& sample);

  Metric metric_;
  std::string by_;
  int64_t width_;
  bool is_fixed_;
  std::chrono::nanoseconds step_;
  TimeRange range_;
  TimeSpan span_ = kNoSpan;
  TimeSpan previous_;       // The span of the profile before.
  std::vector<Sum> early_;  // Parts of rows before their own profile, where no other has been seen so far.
  Summary summary_;
  RecordedTime recorded_;
  std::vector<RateChange> rates_;
  std::vector<std::pair<TimeSpan, std::chrono::seconds>> coarse_;  // With their detail.
  Occupancy coarse_sum_;
  bool has_fine_times_ = false;  // In the metric.
  bool has_states_ = false;
  int64_t undated_ = 0;
  NameTable lanes_;
  Cells cells_;  // Without the values of a level.
  std::vector<LaneReading> levels_;
  GaugeSteps gauges_;
  Processes processes_;
  bool has_room_for_processes_ = true;
  size_t places_ = 0;
};

}  // namespace wick
