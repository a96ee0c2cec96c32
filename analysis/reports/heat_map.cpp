#include "analysis/reports/heat_map.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/query/lacking_metric.h"
#include "analysis/reports/row_times.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Values spread evenly over equal steps. It keeps how each step differs from the one before, so a long
// stretch costs no more than a short one.
class StepSums {
 public:
  StepSums(TimeSpan span, std::chrono::nanoseconds step)
      : span_(span), step_(step), changes_(span.length() / step + 1) {}

  // The share of `value` that lies outside the span is left out.
  void add(TimeSpan stretch, int64_t value) {
    const TimeSpan part{std::max(stretch.first, span_.first), std::min(stretch.last, span_.last)};
    if (part.first >= part.last) return;
    const int64_t first = (part.first - span_.first) / step_;
    const int64_t last = (part.last - 1ns - span_.first) / step_;
    const auto share = [&](int64_t from, int64_t to) {
      return stretch.share(value, {span_.first + from * step_, span_.first + to * step_});
    };
    raise(first, first + 1, share(first, first + 1));
    if (last > first) raise(last, last + 1, share(last, last + 1));
    const int64_t between = last - first - 1;
    if (between <= 0) return;
    const int64_t amount = share(first + 1, last);
    const int64_t rest = amount % between;
    raise(first + 1, last, amount / between);
    raise(first + 1, first + 1 + std::abs(rest), rest < 0 ? -1 : 1);
  }

  // The sum of each step in turn.
  int64_t next() {
    sum_ += changes_[read_++];
    return static_cast<int64_t>(std::clamp<__int128_t>(sum_, INT64_MIN, INT64_MAX));
  }

 private:
  void raise(int64_t from, int64_t to, int64_t amount) {
    changes_[from] += amount;
    changes_[to] -= amount;
  }

  TimeSpan span_;
  std::chrono::nanoseconds step_;
  std::vector<__int128_t> changes_;
  size_t read_ = 0;
  __int128_t sum_ = 0;
};

}  // namespace

Result<> HeatMap::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  if (is_left_out(profile, weights)) return {};
  const RowTimes times(profile, range_);
  if (is_level(metric_.name()) || !times.whole()) return {};

  const SecondSpan seconds = SecondSpan::touched_by(times.whole()->first, times.whole()->length());
  kept_.last = std::max(kept_.last, seconds.last);
  kept_.first = std::max(std::min(kept_.first, seconds.first), kept_.last - most_);
  columns_.erase(columns_.begin(), columns_.lower_bound(kept_.first));

  const SecondSpan shown{std::max(seconds.first, kept_.first), seconds.last};
  if (shown.first >= shown.last) return {};
  StepSums fine({shown.first, shown.last}, kHeatRow);
  StepSums spread({shown.first, shown.last}, 1s);
  for (size_t i = 0; i < weights.size(); ++i) {
    const Sample& row = profile.samples[i];
    if (weights[i] != 0) (row.has_fine_time() ? fine : spread).add(times.of(row), weights[i]);
  }
  for (UnixSecond second = shown.first; second < shown.last; second += 1s) {
    HeatColumn& column = columns_[second];
    for (int64_t& cell : column.cells) cell = saturating_add(cell, fine.next());
    column.spread = saturating_add(column.spread, spread.next());
  }
  return {};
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
