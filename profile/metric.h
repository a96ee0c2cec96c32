// The quantity that an analysis adds up: one column, or the sums `off_cpu` and `wall`.
//
// Profiles in one analysis may have different columns. One that lacks the metric counts as 0.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

class Metric {
 public:
  // An empty name stands for the default column of the first profile. Where no column has just this name, one
  // that differs in letter case or in - for _ will do, so that an event's name finds its column.
  explicit Metric(std::string name) : name_(std::move(name)) {}

  // The value of each sample. Fails if the unit differs from an earlier profile's.
  Result<std::vector<int64_t>> weigh(const Profile& profile);

  // Fails, naming the metrics that there are, if profiles were weighed and none had this one.
  [[nodiscard]] Result<> check_found() const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& unit() const { return unit_; }

 private:
  std::string name_;
  std::string unit_;
  bool found_ = false;
  std::set<std::string> available_;
};

// What the spellings of one name have in common. Wick's own columns are spelled so.
std::string folded_metric(const std::string& name);

// The indexes of those that the metric of exactly this name adds up.
std::vector<size_t> columns_of(const Profile& profile, const std::string& metric);

// True of `blocked`, and of the sums that it is part of.
bool includes_blocked(std::string_view metric);

// True of the metrics that have no running time: `blocked`, `runqueue`, `off_cpu` and `wakeup`.
bool is_waiting_time(std::string_view metric);

// Makes memory in use the default of a `wick record --heap` that found any.
void prefer_leak(Profile& profile);

// Makes the metric the one that pprof tools show first. A sum becomes a column of its own.
Result<> set_default_metric(Profile& profile, const std::string& name);

}  // namespace wick
