// A metric by the second and by the offset within the second, where whatever recurs makes a pattern.
//
// It keeps only the latest seconds, so memory does not follow the time range.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "analysis/query/query.h"
#include "analysis/reports/report.h"
#include "base/result.h"
#include "profile/metric.h"

namespace wick {

inline constexpr size_t kHeatRows = 50;
inline constexpr std::chrono::nanoseconds kHeatRow = std::chrono::milliseconds(1000 / kHeatRows);

struct HeatColumn {
  std::array<int64_t, kHeatRows> cells{};
  int64_t spread = 0;  // Of rows without a fine time. It is in no cell, since it would look exact there.
};

struct HeatTable {
  std::string metric;
  std::string unit;
  Summary summary;
  UnixSecond first;
  std::vector<HeatColumn> columns;  // One a second. None for a level, or for profiles without a time.
};

class HeatMap {
 public:
  static constexpr std::chrono::seconds kServedLength{600};  // web/ui/views/heat_map.ts has the same.

  // `range` is the one that the profiles were cut to.
  explicit HeatMap(std::string metric, const TimeRange& range = {}, std::chrono::seconds most = kServedLength)
      : metric_(std::move(metric)), range_(range), most_(most) {}

  Result<> add(const Profile& profile);
  [[nodiscard]] Result<HeatTable> table() const;

 private:
  Metric metric_;
  TimeRange range_;
  std::chrono::seconds most_;
  Summary summary_;
  SecondSpan kept_{UnixSecond::max(), UnixSecond::min()};
  std::map<UnixSecond, HeatColumn> columns_;
};

// The header, `first_ns`, `row_ns`, and `columns[{cells, spread}]`. `cells` is empty if all are 0.
nlohmann::json heat_map_json(const HeatTable& table, const Omissions& omissions);

}  // namespace wick
