#include "analysis/reports/heat_map.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/reports/row_times.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {

using namespace std::chrono_literals;

Result<> HeatMap::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  const RowTimes times(profile);
  if (is_level(metric_.name()) || !times.whole()) return {};

  const SecondSpan seconds = SecondSpan::touched_by(times.whole()->first, times.whole()->length());
  kept_.last = std::max(kept_.last, seconds.last);
  kept_.first = std::max(std::min(kept_.first, seconds.first), kept_.last - most_);
  columns_.erase(columns_.begin(), columns_.lower_bound(kept_.first));

  // Thousands of threads may wait through the same stretch.
  absl::flat_hash_map<std::tuple<int64_t, int64_t, bool>, int64_t> sums;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    const Sample& sample = profile.samples[i];
    const TimeSpan stretch = times.of(sample);
    int64_t& sum =
        sums[{nanoseconds_of(stretch.first), nanoseconds_of(stretch.last), sample.has_fine_time()}];
    sum = saturating_add(sum, weights[i]);
  }
  for (const auto& [key, sum] : sums) {
    const auto [first, last, is_fine] = key;
    place({moment_of(first), moment_of(last)}, is_fine, sum);
  }
  return {};
}

void HeatMap::place(TimeSpan stretch, bool is_fine, int64_t value) {
  for (UnixSecond second = std::max(second_of(stretch.first), kept_.first); second < stretch.last;
       second += 1s) {
    HeatColumn& column = columns_[second];
    if (!is_fine) {
      column.spread = saturating_add(column.spread, stretch.share(value, {second, second + 1s}));
      continue;
    }
    for (auto row = std::max<int64_t>(0, (stretch.first - second) / kHeatRow); row < std::ssize(column.cells);
         ++row) {
      const WallTime start = second + row * kHeatRow;
      if (start >= stretch.last) break;
      column.cells[row] = saturating_add(column.cells[row], stretch.share(value, {start, start + kHeatRow}));
    }
  }
}

Result<HeatTable> HeatMap::table() const {
  WICK_CHECK(metric_.check_found());
  HeatTable table{metric_.name(), metric_.unit(), summary_};
  if (kept_.first > kept_.last) return table;
  table.first = kept_.first;
  table.columns.resize(kept_.length().count());
  for (const auto& [second, column] : columns_) table.columns[(second - kept_.first).count()] = column;
  return table;
}

nlohmann::json heat_map_json(const HeatTable& table, const Omissions& omissions) {
  nlohmann::json columns = nlohmann::json::array();
  for (const HeatColumn& column : table.columns) {
    const bool is_empty = column.cells == HeatColumn().cells;
    columns.push_back({{"cells", is_empty ? nlohmann::json::array() : nlohmann::json(column.cells)},
                       {"spread", column.spread}});
  }
  nlohmann::json fields = header_json(header_of(table, omissions));
  fields["first_ns"] = nanoseconds_of(table.first);
  fields["row_ns"] = kHeatRow.count();
  fields["columns"] = std::move(columns);
  return fields;
}

}  // namespace wick
