#include "analysis/reports/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "analysis/query/lacking_metric.h"
#include "analysis/query/range_cut.h"
#include "base/units.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using std::chrono::seconds;

constexpr size_t kMostCells = 4'000'000;
constexpr UnixSecond kLastSecond =
    unix_second(9'000'000'000);  // Leaves room for a step more within WallTime.

// Each divides the next, so that steps can be joined. Beyond a day they double.
constexpr auto kRoundSteps = std::to_array<nanoseconds>(
    {20ms, 100ms, 1s, 5s, 10s, 30s, 1min, 5min, 10min, 30min, 1h, 3h, 6h, 12h, 24h});

constexpr std::array kParts{&Occupancy::value, &Occupancy::running, &Occupancy::runnable,
                            &Occupancy::blocked};

nanoseconds next_step(nanoseconds step) {
  return step < kRoundSteps.back() ? *std::ranges::upper_bound(kRoundSteps, step) : 2 * step;
}

TimeSpan joined(TimeSpan a, TimeSpan b) { return {std::min(a.first, b.first), std::max(a.last, b.last)}; }

TimeSpan before_the_end(TimeSpan span) {
  return {std::min<WallTime>(span.first, kLastSecond - 1s), std::min<WallTime>(span.last, kLastSecond)};
}

Occupancy share_of(const Occupancy& whole, TimeSpan span, TimeSpan part) {
  Occupancy share;
  for (const auto field : kParts) share.*field = whole.*field == 0 ? 0 : span.share(whole.*field, part);
  return share;
}

// An automatic step holds about two samples of a busy thread, or more.
nanoseconds finest_step_for(const std::vector<RateChange>& rates) {
  nanoseconds finest{};
  for (const RateChange& rate : rates) {
    if (rate.frequency != 0) finest = std::max(finest, nanoseconds(1900ms) / rate.frequency);
  }
  return std::min<nanoseconds>(finest, 1s);
}

// Past the last column if the profile lacks it.
size_t column_of(const Profile& profile, const ColumnSpec& state) {
  return std::ranges::find(profile.columns, state.column()) - profile.columns.begin();
}

}  // namespace

void Occupancy::add(const Occupancy& other) {
  for (const auto part : kParts) this->*part = saturating_add(this->*part, other.*part);
}

Result<std::optional<nanoseconds>> parse_step(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const nanoseconds step = WICK_TRY(parse_duration(text));
  if (step < kSampleSlot || step % 1ms != 0ns) {
    return fail(step < kSampleSlot
                    ? fmt::format("samples have a time resolution of {}", format_duration(kSampleSlot))
                    : "a step is a whole number of milliseconds",
                "give a --step such as 20ms, 1.5s or 1h");
  }
  return step;
}

Timeline::Timeline(const Query& query, std::optional<nanoseconds> step, const std::string& by, int64_t width)
    : metric_(query.metric),
      by_(label_key(by)),
      width_(width),
      is_fixed_(step),
      step_(step.value_or(kRoundSteps.front())),
      range_(query.range) {}

Needs Timeline::needs() const {
  const auto step_for = [step = step_, is_fixed = is_fixed_, width = width_](nanoseconds span) {
    nanoseconds least = step;
    while (!is_fixed && span / width > least) least = next_step(least);
    return least;
  };
  return {.by = {by_.empty() ? std::string(kLabels.comm) : by_}, .step_for = step_for};
}

// Those of one profile.
struct Timeline::Rows {
  TimeSpan own;  // The time that it covers. Empty if it has none.
  std::vector<Sum> fine;
  std::vector<Sum> coarse;
  seconds running_detail{};  // How well running time is known, where it has no fine time.
};

Timeline::Rows Timeline::add_up(const Profile& profile, std::span<const int64_t> weights) {
  const size_t running = column_of(profile, kColumns.cpu);
  const size_t runnable = column_of(profile, kColumns.runqueue);
  const size_t blocked = column_of(profile, kColumns.blocked);
  has_states_ |= std::min(runnable, blocked) < profile.columns.size();

  const bool is_dated = profile.start != WallTime();
  const SecondSpan all_time{kNoTime, kLastSecond};
  const SecondSpan whole = all_time.clamp(SecondSpan::touched_by(profile.start, profile.duration));
  Rows rows;
  if (is_dated) rows.own = before_the_end({profile.start, profile.start + profile.duration});
  const bool is_flow = !is_level(metric_.name());
  const StallRows stalls(profile);
  std::vector<std::optional<uint32_t>> lanes(profile.label_sets.size());
  absl::flat_hash_map<std::tuple<uint32_t, int64_t, int64_t, bool>, size_t> places;
  for (size_t i = 0; i < weights.size(); ++i) {
    const Sample& sample = profile.samples[i];
    if (!sample.has_time() && !is_dated) {
      undated_ = saturating_add(undated_, weights[i]);
      continue;
    }
    const auto time_in = [row = profile.values_of(i)](size_t at) { return at < row.size() ? row[at] : 0; };
    const Occupancy occupancy{is_flow ? weights[i] : 0, time_in(running), time_in(runnable),
                              time_in(blocked)};
    const bool is_fine = sample.has_time() && sample.has_fine_time() && sample.stretch().last < kLastSecond;
    TimeSpan span{whole.first, whole.last};
    if (is_fine) {
      span = stalls.has(sample) ? range_.part_of(sample.stretch())
                                : fit_into(whole_microseconds(rows.own), sample.stretch());
      if (span.length() <= 0ns) continue;
      has_fine_times_ |= occupancy.value != 0;
    } else {
      if (sample.has_time()) {
        const SecondSpan own = (rows.own.length() > 0ns ? whole : all_time).clamp(sample.span());
        span = {own.first, own.last};
      }
      // A wait really lasts from its `time` to its `until`. Running time has them only where detail was lost.
      if (!sample.has_time() || occupancy.running != 0)
        rows.running_detail = std::max(rows.running_detail, floor<seconds>(span.length()));
    }
    std::optional<uint32_t>& lane = lanes[sample.labels];
    if (!lane) lane = lane_of(profile, sample);
    std::vector<Sum>& sums = is_fine ? rows.fine : rows.coarse;
    const auto [place, is_new] = places.try_emplace(
        {*lane, span.first.time_since_epoch().count(), span.last.time_since_epoch().count(), is_fine},
        sums.size());
    if (is_new) sums.push_back({*lane, span});
    sums[place->second].occupancy.add(occupancy);
  }
  return rows;
}

Result<> Timeline::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  if (is_left_out(profile, weights)) return {};
  recorded_.add(profile);
  rates_.insert(rates_.end(), profile.metadata.rates.begin(), profile.metadata.rates.end());
  const Rows rows = add_up(profile, weights);

  // A profile without a length has nothing but its rows to say what it covers.
  const bool has_length = rows.own.length() > 0ns;
  const TimeSpan bounds = has_length ? rows.own : TimeSpan{range_.first(), range_.last()};
  TimeSpan covered = has_length ? rows.own : kNoSpan;
  if (weights.empty() && profile.start != WallTime())
    covered = joined(covered, {rows.own.first, rows.own.first + 1ns});
  TimeSpan spread_metric = kNoSpan;
  for (const Sum& sum : rows.coarse) {
    covered = joined(covered, fit_into(bounds, sum.span));
    if (sum.occupancy.value != 0) spread_metric = joined(spread_metric, fit_into(bounds, sum.span));
    coarse_sum_.add(sum.occupancy);
  }
  for (const Sum& sum : rows.fine) {
    if (sum.span.last > rows.own.first)
      covered = joined(covered, {std::max(sum.span.first, rows.own.first), sum.span.last});
  }
  if (covered.first < covered.last) {
    WICK_CHECK(
        cover(covered, std::max<nanoseconds>(rows.running_detail, finest_step_for(profile.metadata.rates))));
    if (rows.running_detail > 0s) coarse_.emplace_back(covered, rows.running_detail);
    if (spread_metric.first < spread_metric.last) coarse_.emplace_back(spread_metric, 1s);
  }

  const auto check_size = [this]() -> Result<> {
    if (cells_.size() <= kMostCells) return {};
    return fail("the timeline has too many rows and time steps", "give a longer --step, or filter by --comm");
  };
  for (const Sum& sum : rows.coarse) {
    spread_by_second(sum, bounds);
    WICK_CHECK(check_size());
  }
  for (const Sum& sum : rows.fine) {
    const bool is_covered = previous_.first <= sum.span.first && rows.own.first <= previous_.last;
    const WallTime first =
        is_covered ? sum.span.first : std::clamp(rows.own.first, sum.span.first, sum.span.last);
    spread(sum, {first, sum.span.last});
    const TimeSpan early{sum.span.first, first};
    if (early.length() > 0ns) early_.push_back({sum.lane, early, share_of(sum.occupancy, sum.span, early)});
    WICK_CHECK(check_size());
  }
  if (has_length) previous_ = rows.own;
  return {};
}

Result<> Timeline::add_snapshots(const Profile& profile, const Readings& readings) {
  // The first profile settles the metric's name.
  if (readings.all.empty() && !metric_.unit().empty() && !is_gauge(metric_.name())) return {};
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  if (is_gauge(metric_.name())) return add_gauges(profile, weights);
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
    if (second > kNoTime)
      WICK_CHECK(cover(fit_into({range_.first(), range_.last()}, {second, second + 1s}), 1s));
  }
  return {};
}

Result<> Timeline::add_gauges(const Profile& profile, std::span<const int64_t> weights) {
  for (size_t i = 0; i < weights.size(); ++i) {
    const Sample& row = profile.samples[i];
    if (weights[i] == 0 || !row.has_time()) continue;
    const TimeSpan stretch = before_the_end(row.stretch());
    gauges_.add(host_of(profile, row.labels), lane_of(profile, row), stretch, weights[i]);
    WICK_CHECK(cover(stretch, 1s));
  }
  return {};
}

std::map<int64_t, Timeline::Amounts> Timeline::levels_by_step(nanoseconds step) const {
  if (is_gauge(metric_.name())) return gauges_.by_step(step);
  const auto step_at = [&](const LaneReading& entry) {
    // A range can begin later in the second of a reading.
    const WallTime taken = entry.reading.taken;
    const bool is_cut = second_of(taken) == second_of(range_.first());
    return (is_cut ? std::max(taken, range_.first()) : taken).time_since_epoch() / step;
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
Result<> Timeline::cover(TimeSpan span, nanoseconds finest_step) {
  span_ = joined(span_, span);
  const auto steps = [this] { return static_cast<int64_t>(last_index(span_)) + 1; };
  if (is_fixed_) {
    if (steps() <= kMostSteps) return {};
    return fail(fmt::format("steps of {} make more than {} rows", format_duration(step_), kMostSteps),
                "give a longer --step, or a shorter range");
  }
  const nanoseconds old_step = step_;
  while (steps() > width_ || step_ < std::min(finest_step, kRoundSteps.back())) step_ = next_step(step_);
  if (step_ == old_step) return {};
  for (const auto& [key, occupancy] : std::exchange(cells_, {}))
    cells_[{key.first, key.second / (step_ / old_step)}].add(occupancy);
  return {};
}

TimeSpan Timeline::span_of(int64_t step) const {
  const WallTime first(step * step_);
  return {first, first + std::min(step_, WallTime::max() - first)};
}

int64_t Timeline::spread(const Sum& sum, TimeSpan part) {
  for (WallTime from = part.first; from < part.last;) {
    const int64_t step = step_of(from);
    const WallTime to = std::min(span_of(step).last, part.last);
    cells_[{sum.lane, step}].add(share_of(sum.occupancy, sum.span, {from, to}));
    from = to;
  }
  return sum.span.share(sum.occupancy.value, part);
}

// Only its first and its last second can be covered in part.
void Timeline::spread_by_second(const Sum& sum, TimeSpan covered) {
  const TimeSpan middle{sum.span.first + 1s, std::max(sum.span.first + 1s, sum.span.last - 1s)};
  spread(sum, middle);
  for (const TimeSpan second : {TimeSpan{sum.span.first, middle.first}, {middle.last, sum.span.last}}) {
    const TimeSpan part = fit_into(covered, second);
    if (part.length() > 0ns) spread({sum.lane, part, share_of(sum.occupancy, sum.span, second)}, part);
  }
}

// Outside the recorded time, a waiting thread would count as more than one. Returns what is left out.
int64_t Timeline::place_early_stalls() {
  const std::vector<Episode> stretches = recorded_.stretches();
  int64_t left_out = 0;
  for (const Sum& sum : std::exchange(early_, {})) {
    int64_t rest = sum.occupancy.value;
    for (auto stretch = std::ranges::upper_bound(stretches, sum.span.first, {}, &Episode::end);
         stretch != stretches.end() && stretch->start < sum.span.last; ++stretch)
      rest -= spread(sum, fit_into({stretch->start, stretch->end()}, sum.span));
    left_out = saturating_add(left_out, rest);
  }
  return left_out;
}

void Timeline::add_times(TimelineTable& table) const {
  const std::vector<Episode> stretches = recorded_.stretches();
  auto first = stretches.begin();
  for (size_t i = 0; i < table.steps.size(); ++i) {
    TimelineStep& step = table.steps[i];
    const TimeSpan span = span_of(step_of(span_.first) + static_cast<int64_t>(i));
    step.start = span.first;
    const WallTime end = span.last;
    while (first != stretches.end() && first->end() <= step.start) ++first;
    for (auto stretch = first; stretch != stretches.end() && stretch->start < end; ++stretch)
      step.recorded += std::min(stretch->end(), end) - std::max(stretch->start, step.start);
  }
  for (const auto& [span, detail] : coarse_) {
    if (detail <= step_ && step_ % 1s == 0ns) continue;
    for (size_t i = index_of(step_of(span.first)); i <= last_index(span); ++i)
      table.steps[i].is_spread = true;
  }
  table.rates = rates_;
  std::ranges::stable_sort(table.rates, {}, &RateChange::time);
  const auto setting = [](const RateChange& rate) { return std::pair(rate.frequency, rate.stall); };
  table.rates.erase(std::ranges::unique(table.rates, {}, setting).begin(), table.rates.end());
}

Result<> Timeline::add_lanes(TimelineTable& table, const Cells& cells, size_t limit) const {
  std::vector<Occupancy> sums(lanes_.names().size());
  for (const auto& [key, occupancy] : cells_) sums[key.first].add(occupancy);
  // A gauge's lane has its peak, so that a process that grew and was killed is not the last.
  for (const auto& [step, amounts] : levels_by_step(is_gauge(table.metric) ? step_ : nanoseconds::max())) {
    for (const auto& [lane, amount] : amounts) sums[lane].value = std::max(sums[lane].value, amount);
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

Result<TimelineTable> Timeline::table(size_t lanes) {
  WICK_CHECK(metric_.check_found());
  const bool is_empty = span_.first > span_.last;
  if (is_empty && !is_fixed_) step_ = 1s;
  if (!is_empty && !has_fine_times_) WICK_CHECK(cover(span_, 1s));
  TimelineTable table{metric_.name(), metric_.unit(),      summary_, step_, has_states_,
                      undated_,       place_early_stalls()};
  if (is_empty) return table;
  if (step_ % 1s != 0ns) table.spread = coarse_sum_;
  table.steps.resize(last_index(span_) + 1);
  Cells with_levels = is_level(table.metric) ? cells_ : Cells();
  for (const auto& [step, amounts] : levels_by_step(step_)) {
    if (span_of(step).first >= span_.last || span_of(step).last <= span_.first) continue;
    table.steps[index_of(step)].has_snapshot = true;
    for (const auto& [lane, amount] : amounts) with_levels[{lane, step}].value = amount;
  }
  const Cells& cells = is_level(table.metric) ? with_levels : cells_;
  for (const auto& [key, occupancy] : cells) table.steps[index_of(key.second)].occupancy.add(occupancy);
  add_times(table);
  table.processes = events_of(std::move(processes_).table());
  if (!by_.empty()) WICK_CHECK(add_lanes(table, cells, lanes));
  return table;
}

}  // namespace wick
