#include "analysis/reports/lanes.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "analysis/query/lacking_metric.h"
#include "analysis/reports/row_times.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "runtimes/parked/parked_waits.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using std::chrono::nanoseconds;

// Each divides the next, so that steps can be joined. Beyond the last they double.
constexpr auto kRoundSteps = std::to_array<nanoseconds>({10ms, 50ms, 100ms, 500ms, 1s, 5s, 10s, 30s, 1min});
constexpr std::array<const char*, kLaneStates> kStateNames = {"running", "runnable", "blocked", "parked"};

void add_to(StateTimes& sums, const StateTimes& more) {
  for (size_t state = 0; state < kLaneStates; ++state) sums[state] = saturating_add(sums[state], more[state]);
}

std::string text_of(const Profile& profile, LabelSetId labels, std::string_view key) {
  const Label* const label = find_label(profile, labels, key);
  return label != nullptr ? label_value(profile, *label) : "";
}

int64_t id_of(const Profile& profile, LabelSetId labels, std::string_view key) {
  const Label* const label = find_label(profile, labels, key);
  return label != nullptr ? label->number : 0;
}

// Reads the time in each state from the rows of one profile.
class StateReader {
 public:
  explicit StateReader(const Profile& profile)
      : profile_(profile),
        columns_{find_column(profile, kColumns.cpu), find_column(profile, kColumns.runqueue),
                 find_column(profile, kColumns.blocked)},
        parked_(profile) {}

  StateTimes of(size_t row) {
    StateTimes times{};
    for (size_t state = 0; state < columns_.size(); ++state) {
      const std::optional<size_t> column = columns_[state];
      if (column && profile_.columns[*column].unit == kNanosecondsUnit)
        times[state] = std::max<int64_t>(0, profile_.values_of(row)[*column]);
    }
    if (times[kLaneBlocked] != 0 && parked_.is_parked(profile_.samples[row]))
      std::swap(times[kLaneBlocked], times[kLaneParked]);
    return times;
  }

  // Judging a row without a verdict is slow, and run-queue time never has one.
  bool is_parked(const Sample& row, const StallLabels& stall) {
    return stall.kind != StallKind::kRunqueue && parked_.is_parked(row);
  }

 private:
  const Profile& profile_;
  std::array<std::optional<size_t>, 3> columns_;
  ParkedWaits parked_;
};

json steps_json(const ThreadLane& lane, StateTimes LaneStep::* part) {
  json states = json::object();
  for (size_t state = 0; state < kLaneStates; ++state) {
    std::vector<int64_t> times;
    times.reserve(lane.steps.size());
    for (const LaneStep& step : lane.steps) times.push_back((step.*part)[state]);
    if (std::ranges::count(times, 0) != std::ssize(times)) states[kStateNames[state]] = times;
  }
  return states;
}

}  // namespace

Result<> Lanes::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  if (is_left_out(profile, weights)) return {};
  const RowTimes times(profile, range_);
  const std::optional<TimeSpan> whole = times.whole();
  if (!whole) return {};
  cover(*whole);

  StateReader states(profile);
  std::vector<std::optional<uint32_t>> threads(profile.label_sets.size());
  std::vector<uint32_t> seen;
  absl::flat_hash_map<std::tuple<uint32_t, int64_t, int64_t, bool>, StateTimes> sums;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& row = profile.samples[i];
    const StateTimes spent = states.of(i);
    const StallLabels* const stall = times.stalls().of(row);
    const bool is_stall = stall != nullptr && !states.is_parked(row, *stall);
    if (spent == StateTimes() && !is_stall) continue;
    std::optional<uint32_t>& thread = threads[row.labels];
    if (!thread) thread = seen.emplace_back(thread_of(profile, row.labels));
    const TimeSpan stretch = times.of(row);
    if (is_stall) count_stall(profile, row, stretch, *thread);
    add_to(threads_[*thread].lane.sums, spent);
    add_to(sums[{*thread, nanoseconds_of(stretch.first), nanoseconds_of(stretch.last), row.has_fine_time()}],
           spent);
  }

  keep_best(std::move(seen));
  for (const auto& [key, spent] : sums) {
    const auto [thread, first, last, is_fine] = key;
    const auto steps = kept_.find(thread);
    if (steps == kept_.end()) continue;
    const TimeSpan stretch{moment_of(first), moment_of(last)};
    for (int64_t step = step_of(stretch.first); WallTime(step * step_) < stretch.last; ++step) {
      StateTimes share = spent;
      for (int64_t& time : share) {
        if (time != 0) time = stretch.share(time, {WallTime(step * step_), WallTime((step + 1) * step_)});
      }
      add_to(is_fine ? steps->second[step].fine : steps->second[step].spread, share);
    }
  }
  return {};
}

uint32_t Lanes::thread_of(const std::string& host, int64_t pid, int64_t tid) {
  const auto [entry, is_new] = ids_.try_emplace(std::tuple(host, pid, tid), threads_.size());
  if (is_new) threads_.push_back({.lane = {.host = host, .pid = pid, .tid = tid}});
  return entry->second;
}

// A thread goes by its latest name.
uint32_t Lanes::thread_of(const Profile& profile, LabelSetId labels) {
  const uint32_t id = thread_of(text_of(profile, labels, kLabels.host), id_of(profile, labels, kLabels.pid),
                                id_of(profile, labels, kLabels.tid));
  Thread& thread = threads_[id];
  thread.has_rows = true;
  if (thread.lane.pid != 0) thread.lane.comm = text_of(profile, labels, kLabels.comm);
  if (thread.lane.tid != 0) thread.lane.thread = text_of(profile, labels, kLabels.thread);
  return id;
}

void Lanes::count_stall(const Profile& profile, const Sample& row, TimeSpan stretch, uint32_t thread) {
  const int64_t length = stretch.length().count();
  threads_[thread].lane.stalled = saturating_add(threads_[thread].lane.stalled, length);
  const int64_t tid = id_of(profile, row.labels, kLabels.waker_tid);
  if (tid == 0) return;
  const uint32_t waker = thread_of(text_of(profile, row.labels, kLabels.host),
                                   id_of(profile, row.labels, kLabels.waker_pid), tid);
  threads_[waker].lane.woke = saturating_add(threads_[waker].lane.woke, length);
}

int64_t Lanes::step_count() const {
  return span_ ? step_of(span_->last - 1ns) - step_of(span_->first) + 1 : 0;
}

// Makes the step wide enough for the range so far.
void Lanes::cover(TimeSpan span) {
  const TimeSpan before = span_.value_or(span);
  span_ = {std::min(before.first, span.first), std::max(before.last, span.last)};
  const nanoseconds old_step = step_;
  while (step_count() > width_)
    step_ = step_ < kRoundSteps.back() ? *std::ranges::upper_bound(kRoundSteps, step_) : 2 * step_;
  if (step_ == old_step) return;
  for (auto& [thread, steps] : kept_) {
    for (const auto& [number, step] : std::exchange(steps, {})) {
      LaneStep& wider = steps[number / (step_ / old_step)];
      add_to(wider.fine, step.fine);
      add_to(wider.spread, step.spread);
    }
  }
}

void Lanes::sort_by_interest(std::vector<uint32_t>& threads) const {
  std::ranges::sort(threads, {}, [this](uint32_t id) {
    const ThreadLane& lane = threads_[id].lane;
    const int64_t busy = saturating_add(saturating_add(lane.sums[kLaneRunning], lane.sums[kLaneRunnable]),
                                        lane.sums[kLaneBlocked]);
    return std::tuple(-std::max(lane.stalled, lane.woke), -lane.stalled, -busy, lane.pid, lane.tid, id);
  });
}

// Of these, and of those that have steps already.
void Lanes::keep_best(std::vector<uint32_t> candidates) {
  for (const auto& [thread, steps] : kept_) candidates.push_back(thread);
  sort_by_interest(candidates);
  candidates.erase(std::ranges::unique(candidates).begin(), candidates.end());
  for (size_t rank = 0; rank < candidates.size(); ++rank) {
    if (rank < most_kept_) {
      kept_.try_emplace(candidates[rank]);
    } else {
      kept_.erase(candidates[rank]);
      threads_[candidates[rank]].lane.whole_since = span_.value_or(TimeSpan()).last;
    }
  }
}

LanesTable Lanes::table(size_t most) const {
  LanesTable table{metric_.name(), metric_.unit(), summary_};
  if (!span_) return table;
  const int64_t first = step_of(span_->first);
  table.first = WallTime(first * step_);
  table.step = step_;
  table.steps = step_count();
  table.all_lanes = std::ranges::count(threads_, true, &Thread::has_rows);

  std::vector<uint32_t> order;
  for (const auto& [thread, steps] : kept_) order.push_back(thread);
  sort_by_interest(order);
  order.resize(std::min(order.size(), most));
  std::map<std::pair<std::string, int64_t>, size_t> places;
  for (const uint32_t id : order) {
    ThreadLane& lane = table.lanes.emplace_back(threads_[id].lane);
    lane.steps.resize(table.steps);
    for (const auto& [number, step] : kept_.at(id)) lane.steps[number - first] = step;
    places.try_emplace({lane.host, lane.pid}, places.size());
  }
  std::ranges::stable_sort(table.lanes, {},
                           [&places](const ThreadLane& lane) { return places.at({lane.host, lane.pid}); });
  return table;
}

json lanes_json(const LanesTable& table, const Omissions& omissions) {
  json lanes = json::array();
  for (const ThreadLane& lane : table.lanes) {
    json& fields = lanes.emplace_back(json{{"pid", lane.pid},
                                           {"tid", lane.tid},
                                           {"comm", lane.comm},
                                           {"thread", lane.thread},
                                           {"stalled_ns", lane.stalled},
                                           {"fine", steps_json(lane, &LaneStep::fine)},
                                           {"spread", steps_json(lane, &LaneStep::spread)}});
    if (!lane.host.empty()) fields["host"] = lane.host;
    if (lane.whole_since) fields["whole_since_ns"] = nanoseconds_of(*lane.whole_since);
  }
  json fields = header_json(header_of(table, omissions));
  fields["first_ns"] = nanoseconds_of(table.first);
  fields["step_ns"] = table.step.count();
  fields["steps"] = table.steps;
  fields["all_lanes"] = table.all_lanes;
  fields["lanes"] = std::move(lanes);
  return fields;
}

}  // namespace wick
