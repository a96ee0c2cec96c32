#include "analysis/reports/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "analysis/query/names.h"
#include "base/units.h"
#include "profile/levels.h"
#include "profile/saturate.h"

namespace wick {
namespace {

using std::chrono::seconds;

constexpr size_t kMostCells = 4'000'000;
constexpr int64_t kLastSecond = 9'000'000'000;  // Leaves room for a step more within WallTime.

// Each divides the next, so that steps can be joined. Beyond a day they double.
constexpr auto kRoundSteps = std::to_array<int64_t>(
    {1, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 24 * 3600});

constexpr std::array kParts{&Occupancy::value, &Occupancy::running, &Occupancy::runnable,
                            &Occupancy::blocked};

int64_t second_of(WallTime time) { return std::chrono::floor<seconds>(time).time_since_epoch().count(); }

// Reads the states of threads from a profile's columns.
class States {
 public:
  explicit States(const Profile& profile) : profile_(profile) {
    const std::array names{"cpu", "runqueue", "blocked"};
    for (size_t i = 0; i < names.size(); ++i)
      columns_[i] =
          std::ranges::find(profile.columns, Column{names[i], "nanoseconds"}) - profile.columns.begin();
  }

  [[nodiscard]] bool has_waits() const {
    return std::min(columns_[1], columns_[2]) < profile_.columns.size();
  }

  [[nodiscard]] Occupancy of(size_t sample, int64_t weight) const {
    const std::span<const int64_t> values = profile_.values_of(sample);
    const auto value = [&](size_t state) {
      return columns_[state] < values.size() ? values[columns_[state]] : 0;
    };
    return {weight, value(0), value(1), value(2)};
  }

 private:
  const Profile& profile_;
  std::array<size_t, 3> columns_{};
};

}  // namespace

void Occupancy::add(const Occupancy& other) {
  for (const auto part : kParts) this->*part = saturating_add(this->*part, other.*part);
}

Result<> Timeline::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  recorded_.add(profile);
  rates_.insert(rates_.end(), profile.metadata.rates.begin(), profile.metadata.rates.end());
  const States states(profile);
  has_states_ |= states.has_waits();

  const bool is_dated = profile.start != WallTime();
  Span whole{0, kLastSecond};
  if (is_dated) {
    whole.first = std::clamp<int64_t>(second_of(profile.start), 0, kLastSecond - 1);
    whole.last = std::clamp(second_of(profile.start + profile.duration - std::chrono::nanoseconds(1)) + 1,
                            whole.first + 1, kLastSecond);
  }
  Span covered = is_dated ? whole : Span();
  int64_t detail = 1;
  const bool is_flow = !is_level(metric_.name());
  std::vector<std::optional<uint32_t>> lanes(profile.label_sets.size());
  absl::flat_hash_map<std::tuple<uint32_t, int64_t, int64_t>, Occupancy> sums;
  for (size_t i = 0; i < weights.size(); ++i) {
    const Sample& sample = profile.samples[i];
    Span span = whole;
    if (sample.time != 0) {
      span.first = std::clamp(sample.time, whole.first, whole.last - 1);
      span.last = std::clamp(sample.until, span.first + 1, whole.last);
    } else if (!is_dated) {
      undated_ = saturating_add(undated_, weights[i]);
      continue;
    }
    covered = {std::min(covered.first, span.first), std::max(covered.last, span.last)};
    const Occupancy occupancy = states.of(i, is_flow ? weights[i] : 0);
    // A wait really lasts from its `time` to its `until`. Running time has them only where detail was lost.
    if (sample.time == 0 || occupancy.running != 0) detail = std::max(detail, span.last - span.first);
    std::optional<uint32_t>& lane = lanes[sample.labels];
    if (!lane) lane = lane_of(profile, sample);
    sums[{*lane, span.first, span.last}].add(occupancy);
  }
  if (covered.first > covered.last) return {};

  WICK_CHECK(cover(covered, detail));
  for (const auto& [key, occupancy] : sums) {
    spread(std::get<0>(key), {std::get<1>(key), std::get<2>(key)}, occupancy);
    if (cells_.size() > kMostCells)
      return fail("the timeline has too many lanes and steps", "give a longer --step, or filter by --comm");
  }
  return {};
}

Result<> Timeline::add_snapshots(const Profile& profile, const Readings& readings) {
  // The first profile settles the metric's name.
  if (readings.all.empty() && !metric_.name().empty()) return {};
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  if (!is_level(metric_.name())) return {};
  std::vector<LevelSteps::Amounts> amounts(readings.all.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    int64_t& amount = amounts[readings.of(profile.samples[i])][lane_of(profile, profile.samples[i])];
    amount = saturating_add(amount, weights[i]);
  }
  levels_.add(readings, std::move(amounts));
  for (const Reading& reading : readings.all) {
    const int64_t second = std::min(second_of(reading.taken), kLastSecond - 1);
    if (second > 0) WICK_CHECK(cover({second, second + 1}, 1));
  }
  return {};
}

uint32_t Timeline::lane_of(const Profile& profile, const Sample& sample) {
  return lanes_.id(by_.empty() ? "" : label_row_name(profile, sample, by_));
}

// Makes the step wide enough for the range so far.
Result<> Timeline::cover(Span span, int64_t detail) {
  span_ = {std::min(span_.first, span.first), std::max(span_.last, span.last)};
  if (detail > 1) coarse_.emplace_back(span, detail);
  const auto steps = [this] { return static_cast<int64_t>(step_at(span_.last - 1)) + 1; };
  if (is_fixed_) {
    if (steps() <= kMostSteps) return {};
    return fail(
        fmt::format("steps of {} make more than {} rows", format_duration(seconds(step_)), kMostSteps),
        "give a longer --step, or a shorter range");
  }
  const int64_t old_step = step_;
  while (steps() > width_ || step_ < std::min(detail, kRoundSteps.back()))
    step_ = step_ < kRoundSteps.back() ? *std::ranges::upper_bound(kRoundSteps, step_) : 2 * step_;
  if (step_ == old_step) return {};
  for (const auto& [key, occupancy] : std::exchange(cells_, {}))
    cells_[{key.first, key.second / (step_ / old_step)}].add(occupancy);
  return {};
}

// The shares add up exactly.
void Timeline::spread(uint32_t lane, Span span, const Occupancy& occupancy) {
  for (int64_t step = span.first / step_; step * step_ < span.last; ++step) {
    Occupancy share;
    for (const auto part : kParts) {
      const auto up_to = [&](int64_t second) {
        return __int128_t{occupancy.*part} * (std::clamp(second, span.first, span.last) - span.first) /
               (span.last - span.first);
      };
      share.*part = static_cast<int64_t>(up_to((step + 1) * step_) - up_to(step * step_));
    }
    cells_[{lane, step}].add(share);
  }
}

void Timeline::add_times(TimelineTable& table) const {
  const std::vector<Episode> stretches = recorded_.stretches();
  auto first = stretches.begin();
  for (size_t i = 0; i < table.steps.size(); ++i) {
    TimelineStep& step = table.steps[i];
    const int64_t second = (span_.first / step_ + static_cast<int64_t>(i)) * step_;
    step.start = WallTime(seconds(second));
    const WallTime end(seconds(std::min(second + step_, kLastSecond)));
    while (first != stretches.end() && first->end() <= step.start) ++first;
    for (auto stretch = first; stretch != stretches.end() && stretch->start < end; ++stretch)
      step.recorded += std::min(stretch->end(), end) - std::max(stretch->start, step.start);
  }
  for (const auto& [span, detail] : coarse_) {
    if (detail <= step_) continue;
    for (size_t i = step_at(span.first); i <= step_at(span.last - 1); ++i) table.steps[i].is_spread = true;
  }
  table.rates = rates_;
  std::ranges::stable_sort(table.rates, {}, &RateChange::time);
  table.rates.erase(std::ranges::unique(table.rates, {}, &RateChange::frequency).begin(), table.rates.end());
}

Result<> Timeline::add_lanes(TimelineTable& table, const Cells& cells, size_t limit) const {
  std::vector<Occupancy> sums(lanes_.names().size());
  for (const auto& [key, occupancy] : cells_) sums[key.first].add(occupancy);
  for (const auto& [all_time, amounts] : levels_.by_step(INT64_MAX)) {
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
    return fail("the timeline has too many lanes and steps", "give a longer --step, or a lower -n");
  for (const uint32_t id : order) {
    Lane lane{lanes_.names()[id], sums[id], std::vector<Occupancy>(table.steps.size())};
    for (size_t i = 0; i < lane.steps.size(); ++i) {
      const auto cell = cells.find({id, span_.first / step_ + static_cast<int64_t>(i)});
      if (cell != cells.end()) lane.steps[i] = cell->second;
    }
    table.lanes.push_back(std::move(lane));
  }
  return {};
}

Result<TimelineTable> Timeline::table(size_t lanes) const {
  WICK_CHECK(metric_.check_found());
  TimelineTable table{metric_.name(), metric_.unit(), summary_, seconds(step_), has_states_, undated_};
  if (span_.first > span_.last) return table;
  table.steps.resize(step_at(span_.last - 1) + 1);
  Cells with_levels = is_level(table.metric) ? cells_ : Cells();
  for (const auto& [step, amounts] : levels_.by_step(step_)) {
    if (step * step_ >= span_.last || (step + 1) * step_ <= span_.first) continue;
    table.steps[step_at(step * step_)].has_snapshot = true;
    for (const auto& [lane, amount] : amounts) with_levels[{lane, step}].value = amount;
  }
  const Cells& cells = is_level(table.metric) ? with_levels : cells_;
  for (const auto& [key, occupancy] : cells)
    table.steps[step_at(key.second * step_)].occupancy.add(occupancy);
  add_times(table);
  if (!by_.empty()) WICK_CHECK(add_lanes(table, cells, lanes));
  return table;
}

}  // namespace wick
