#include "analysis/reports/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "analysis/query/names.h"
#include "base/units.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::seconds;

constexpr size_t kMostCells = 4'000'000;
constexpr UnixSecond kLastSecond =
    unix_second(9'000'000'000);  // Leaves room for a step more within WallTime.

// Each divides the next, so that steps can be joined. Beyond a day they double.
constexpr auto kRoundSteps =
    std::to_array<seconds>({1s, 5s, 10s, 30s, 1min, 5min, 10min, 30min, 1h, 3h, 6h, 12h, 24h});

constexpr std::array kParts{&Occupancy::value, &Occupancy::running, &Occupancy::runnable,
                            &Occupancy::blocked};

SecondSpan joined(SecondSpan a, SecondSpan b) {
  return {std::min(a.first, b.first), std::max(a.last, b.last)};
}

// Past the last column if the profile lacks it.
size_t column_of(const Profile& profile, const ColumnSpec& state) {
  return std::ranges::find(profile.columns, state.column()) - profile.columns.begin();
}

}  // namespace

void Occupancy::add(const Occupancy& other) {
  for (const auto part : kParts) this->*part = saturating_add(this->*part, other.*part);
}

Result<> Timeline::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  recorded_.add(profile);
  rates_.insert(rates_.end(), profile.metadata.rates.begin(), profile.metadata.rates.end());
  const size_t running = column_of(profile, kColumns.cpu);
  const size_t runnable = column_of(profile, kColumns.runqueue);
  const size_t blocked = column_of(profile, kColumns.blocked);
  has_states_ |= std::min(runnable, blocked) < profile.columns.size();

  const bool is_dated = profile.start != WallTime();
  SecondSpan whole{kNoTime, kLastSecond};
  if (is_dated) whole = whole.clamp(SecondSpan::touched_by(profile.start, profile.duration));
  SecondSpan covered = is_dated ? whole : kNoSpan;
  seconds detail = 1s;
  const bool is_flow = !is_level(metric_.name());
  std::vector<std::optional<uint32_t>> lanes(profile.label_sets.size());
  absl::flat_hash_map<std::tuple<uint32_t, int64_t, int64_t>, Occupancy> sums;
  for (size_t i = 0; i < weights.size(); ++i) {
    const Sample& sample = profile.samples[i];
    if (!sample.has_time() && !is_dated) {
      undated_ = saturating_add(undated_, weights[i]);
      continue;
    }
    const SecondSpan span = sample.has_time() ? whole.clamp(sample.span()) : whole;
    covered = joined(covered, span);
    const auto time_in = [row = profile.values_of(i)](size_t at) { return at < row.size() ? row[at] : 0; };
    const Occupancy occupancy{is_flow ? weights[i] : 0, time_in(running), time_in(runnable),
                              time_in(blocked)};
    // A wait really lasts from its `time` to its `until`. Running time has them only where detail was lost.
    if (!sample.has_time() || occupancy.running != 0) detail = std::max(detail, span.length());
    std::optional<uint32_t>& lane = lanes[sample.labels];
    if (!lane) lane = lane_of(profile, sample);
    sums[{*lane, number_of(span.first), number_of(span.last)}].add(occupancy);
  }
  if (covered.first > covered.last) return {};

  WICK_CHECK(cover(covered, detail));
  for (const auto& [key, occupancy] : sums) {
    spread(std::get<0>(key), {unix_second(std::get<1>(key)), unix_second(std::get<2>(key))}, occupancy);
    if (cells_.size() > kMostCells)
      return fail("the timeline has too many rows and time steps",
                  "give a longer --step, or filter by --comm");
  }
  return {};
}

Result<> Timeline::add_snapshots(const Profile& profile, const Readings& readings) {
  // The first profile settles the metric's name.
  if (readings.all.empty() && !metric_.name().empty()) return {};
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  if (!is_level(metric_.name())) return {};
  std::vector<Amounts> amounts(readings.all.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    int64_t& amount = amounts[readings.of(profile.samples[i])][lane_of(profile, profile.samples[i])];
    amount = saturating_add(amount, weights[i]);
  }
  const size_t place = readings.is_window ? 0 : ++places_;
  for (size_t i = 0; i < amounts.size(); ++i) {
    const Reading& reading = readings.all[i];
    if (reading.taken != WallTime()) levels_.push_back({reading, place, std::move(amounts[i])});
    const UnixSecond second = std::min(second_of(reading.taken), kLastSecond - 1s);
    if (second > kNoTime) WICK_CHECK(cover({second, second + 1s}, 1s));
  }
  return {};
}

std::map<int64_t, Timeline::Amounts> Timeline::levels_by_step(int64_t step) const {
  const auto step_at = [step](const LaneReading& entry) {
    return entry.reading.taken.time_since_epoch() / std::chrono::seconds(1) / step;
  };
  std::map<int64_t, LatestReadings> latest;
  for (const LaneReading& entry : levels_) latest[step_at(entry)].add(entry.reading, entry.place);
  std::map<int64_t, Amounts> steps;
  for (const LaneReading& entry : levels_) {
    if (!latest[step_at(entry)].has(entry.reading, entry.place)) continue;
    Amounts& sums = steps[step_at(entry)];
    for (const auto& [lane, amount] : entry.amounts) sums[lane] = saturating_add(sums[lane], amount);
  }
  return steps;
}

uint32_t Timeline::lane_of(const Profile& profile, const Sample& sample) {
  return lanes_.id(by_.empty() ? "" : label_row_name(profile, sample, by_));
}

// Makes the step wide enough for the range so far.
Result<> Timeline::cover(SecondSpan span, seconds detail) {
  span_ = joined(span_, span);
  if (detail > 1s) coarse_.emplace_back(span, detail);
  const auto steps = [this] { return static_cast<int64_t>(last_index(span_)) + 1; };
  if (is_fixed_) {
    if (steps() <= kMostSteps) return {};
    return fail(fmt::format("steps of {} make more than {} rows", format_duration(step_), kMostSteps),
                "give a longer --step, or a shorter range");
  }
  const seconds old_step = step_;
  while (steps() > width_ || step_ < std::min(detail, kRoundSteps.back()))
    step_ = step_ < kRoundSteps.back() ? *std::ranges::upper_bound(kRoundSteps, step_) : 2 * step_;
  if (step_ == old_step) return {};
  for (const auto& [key, occupancy] : std::exchange(cells_, {}))
    cells_[{key.first, key.second / (step_ / old_step)}].add(occupancy);
  return {};
}

void Timeline::spread(uint32_t lane, SecondSpan span, const Occupancy& occupancy) {
  for (int64_t step = step_of(span.first); span_of(step).first < span.last; ++step) {
    Occupancy share;
    for (const auto part : kParts) share.*part = span.share(occupancy.*part, span_of(step));
    cells_[{lane, step}].add(share);
  }
}

void Timeline::add_times(TimelineTable& table) const {
  const std::vector<Episode> stretches = recorded_.stretches();
  auto first = stretches.begin();
  for (size_t i = 0; i < table.steps.size(); ++i) {
    TimelineStep& step = table.steps[i];
    const SecondSpan span = span_of(step_of(span_.first) + static_cast<int64_t>(i));
    step.start = span.first;
    const WallTime end = std::min(span.last, kLastSecond);
    while (first != stretches.end() && first->end() <= step.start) ++first;
    for (auto stretch = first; stretch != stretches.end() && stretch->start < end; ++stretch)
      step.recorded += std::min(stretch->end(), end) - std::max(stretch->start, step.start);
  }
  for (const auto& [span, detail] : coarse_) {
    if (detail <= step_) continue;
    for (size_t i = index_of(step_of(span.first)); i <= last_index(span); ++i)
      table.steps[i].is_spread = true;
  }
  table.rates = rates_;
  std::ranges::stable_sort(table.rates, {}, &RateChange::time);
  table.rates.erase(std::ranges::unique(table.rates, {}, &RateChange::frequency).begin(), table.rates.end());
}

Result<> Timeline::add_lanes(TimelineTable& table, const Cells& cells, size_t limit) const {
  std::vector<Occupancy> sums(lanes_.names().size());
  for (const auto& [key, occupancy] : cells_) sums[key.first].add(occupancy);
  for (const auto& [all_time, amounts] : levels_by_step(INT64_MAX)) {
    for (const auto& [lane, amount] : amounts) sums[lane].value = amount;
  }
  std::vector<uint32_t> order(sums.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](uint32_t a, uint32_t b) {
    return sums[a].value != sums[b].value ? sums[a].value > sums[b].value
                                          : lanes_.names()[a] < lanes_.names()[b];
  });
  table.all_lanes = order.size();
  if (limit != 0 && order.size() > limit) order.resize(limit);
  if (order.size() * table.steps.size() > kMostCells)
    return fail("the timeline has too many rows and time steps", "give a longer --step, or a lower -n");
  for (const uint32_t id : order) {
    Lane lane{lanes_.names()[id], sums[id], std::vector<Occupancy>(table.steps.size())};
    for (size_t i = 0; i < lane.steps.size(); ++i) {
      const auto cell = cells.find({id, step_of(span_.first) + static_cast<int64_t>(i)});
      if (cell != cells.end()) lane.steps[i] = cell->second;
    }
    table.lanes.push_back(std::move(lane));
  }
  return {};
}

Result<TimelineTable> Timeline::table(size_t lanes) const {
  WICK_CHECK(metric_.check_found());
  TimelineTable table{metric_.name(), metric_.unit(), summary_, step_, has_states_, undated_};
  if (span_.first > span_.last) return table;
  table.steps.resize(last_index(span_) + 1);
  Cells with_levels = is_level(table.metric) ? cells_ : Cells();
  for (const auto& [step, amounts] : levels_by_step(step_.count())) {
    if (span_of(step).first >= span_.last || span_of(step).last <= span_.first) continue;
    table.steps[index_of(step)].has_snapshot = true;
    for (const auto& [lane, amount] : amounts) with_levels[{lane, step}].value = amount;
  }
  const Cells& cells = is_level(table.metric) ? with_levels : cells_;
  for (const auto& [key, occupancy] : cells) table.steps[index_of(key.second)].occupancy.add(occupancy);
  add_times(table);
  if (!by_.empty()) WICK_CHECK(add_lanes(table, cells, lanes));
  return table;
}

}  // namespace wick
