// The rows that describe whole processes and cgroups, and not what a thread did: sizes and exits.
//
// A size is a gauge. Its row has the stretch for which it held, and the rows of one process do not overlap.
// A row of `exits` with the label `started_us` is one event. Any other is a sum.
#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <vector>

#include "profile/profile.h"

namespace wick {

class ProcessRows {
 public:
  explicit ProcessRows(const Profile& profile);

  // Whether the profile has any of their columns.
  [[nodiscard]] bool can_be() const { return !gauges_.empty() || exits_; }

  // The row's column, if it is a size.
  [[nodiscard]] std::optional<size_t> gauge(size_t row) const;
  [[nodiscard]] bool is_exit(size_t row) const { return exits_ && profile_.values_of(row)[*exits_] != 0; }
  [[nodiscard]] bool is_single_exit(size_t row) const;
  [[nodiscard]] bool has(size_t row) const { return is_exit(row) || gauge(row); }

 private:
  const Profile& profile_;
  std::vector<size_t> gauges_;
  std::optional<size_t> exits_;
};

// Of the process that a size or an exit with these labels describes. The epoch if that is not known.
WallTime process_start(const Profile& profile, LabelSetId labels);

// Whether a metric is one of their columns.
bool describes_processes(std::string_view metric);

// The predicate gets the index that a row had before. Returns whether it took any.
bool erase_rows(Profile& profile, const std::function<bool(size_t)>& is_unwanted);

void erase_process_rows(Profile& profile);

struct GaugeRow {
  Sample sample;
  size_t column = 0;
  int64_t value = 0;
};

std::vector<GaugeRow> gauge_rows(const Profile& profile);

// Joins the sizes of one process that follow each other and begin in the same step. The largest stands for
// them. They must have equal label set ids where their labels are equal.
void join_gauges(std::vector<GaugeRow>& rows, std::chrono::seconds step);
bool join_gauges(Profile& profile, std::chrono::seconds step);  // Returns whether it joined any.

// For a window that was cut off: the last size of whatever has not ended lasts until its end.
void extend_gauges(Profile& profile);

// At most `room` of them: joined as far as that takes, and at last without the smallest.
void thin_gauges(std::vector<GaugeRow>& rows, size_t room);

// At most `room` rows of single exits: OOM kills first, then other signals, and then the longest lives.
std::vector<uint32_t> notable_exits(const Profile& profile, size_t room);

}  // namespace wick
