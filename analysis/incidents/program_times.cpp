#include "analysis/incidents/program_times.h"

#include <set>

#include "analysis/query/gauges.h"
#include "analysis/query/range_cut.h"
#include "analysis/reports/summary.h"
#include "profile/look_up.h"
#include "profile/names.h"
#include "profile/schema.h"
#include "runtimes/parked/parked_waits.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr int64_t kMostCells = 2048;
constexpr size_t kMostSeries = 200'000;
// Of one row. It keeps the sums of another tool's numbers from overflowing.
constexpr int64_t kMostAmount = nanoseconds(std::chrono::days(30)).count();

// What a label set says of its rows.
struct RowFacts {
  ProgramTimes::Times* times = nullptr;
  bool is_throttled = false;
  bool has_holder = false;
  bool has_timed_out = false;
  bool is_on_its_own = false;  // Its stack is whole, and nothing shows that it waits for another.
};

Measure measure_of(StallKind kind, const StallLabels* stall, const RowFacts& facts) {
  if (kind == StallKind::kRunqueue) return facts.is_throttled ? Measure::kThrottled : Measure::kRunqueue;
  if (stall == nullptr) return kind == StallKind::kRunning ? Measure::kCpu : Measure::kShortWaits;
  if (stall->pause != Pause::kNone) return Measure::kPauses;
  return kind == StallKind::kRunning ? Measure::kOverruns : Measure::kStalls;
}

void keep_longer(LongestStall& known, const LongestStall& other) {
  if (other.span.length() > known.span.length()) known = other;
}

}  // namespace

int64_t ProgramTimes::cell_of(WallTime time) const {
  const nanoseconds after = time - origin_.value_or(time);
  return after / step_ - (after % step_ < 0ns ? 1 : 0);
}

void ProgramTimes::make_room(TimeSpan span) {
  if (!origin_) origin_ = second_of(span.first);
  span_ = {std::min(span_.first, span.first), std::max(span_.last, span.last)};
  const auto halved = [](const auto& cells, auto join) {
    std::remove_cvref_t<decltype(cells)> fewer;
    for (const auto& [cell, value] : cells) join(fewer[cell >> 1], value);
    return fewer;
  };
  const auto add = [](nanoseconds& sum, nanoseconds amount) { sum += amount; };
  for (; span_.length() / step_ > kMostCells; step_ *= 2) {
    for (auto& [host, cells] : recorded_) cells = halved(cells, add);
    for (auto& [program, times] : programs_) {
      for (auto& [key, series] : times.series)
        series = {halved(series.amounts, add), halved(series.longest, keep_longer)};
    }
  }
}

void ProgramTimes::spread(TimeSpan span, int64_t amount, Cells& cells) const {
  const int64_t first = cell_of(span.first);
  if (span.last <= start_of(first + 1)) {
    cells[first] += nanoseconds(amount);
    return;
  }
  for (int64_t cell = first; start_of(cell) < span.last; ++cell)
    cells[cell] += nanoseconds(span.share(amount, {start_of(cell), start_of(cell + 1)}));
}

ProgramTimes::Series& ProgramTimes::series_of(Times& times, Key key) {
  if (const auto known = times.series.find(key); known != times.series.end()) return known->second;
  if (++series_count_ <= kMostSeries || key.second.empty()) return times.series[key];
  lacks_functions_ = true;
  return times.series[{key.first, {}}];
}

void ProgramTimes::add(const Profile& profile) {
  if (profile.start <= WallTime() || profile.duration <= 0ns) return;
  const TimeSpan bounds{profile.start, profile.start + profile.duration};
  make_room(bounds);
  const std::array columns{column_index(profile, kColumns.blocked), column_index(profile, kColumns.runqueue),
                           column_index(profile, kColumns.cpu)};  // By StallKind.
  const size_t overrun = column_index(profile, kColumns.overrun);
  const StallRows stalls(profile);
  ParkedWaits parked(profile);
  stacks_.begin(profile);
  std::vector<RowFacts> by_labels(profile.label_sets.size());
  std::vector<std::optional<std::string_view>> functions(profile.stacks.size());
  std::vector<std::optional<uint64_t>> places(profile.stacks.size());
  std::set<std::string> hosts;

  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& row = profile.samples[i];
    if (!row.has_time()) continue;
    RowFacts& facts = by_labels[row.labels];
    if (facts.times == nullptr) {
      const std::string& host = *hosts.insert(host_of(profile, row.labels)).first;
      facts = {&programs_[{host, label_text(profile, row.labels, kLabels.comm)}],
               label_text(profile, row.labels, kLabels.wait) == "throttled",
               label_number(profile, row.labels, kLabels.holder_tid) != 0};
      const std::string& waker = label_text(profile, row.labels, kLabels.waker);
      facts.has_timed_out = waker == "irq:timer" && label_text(profile, row.labels, kLabels.wait) != "sleep";
      facts.is_on_its_own = (waker.empty() || waker == "irq:timer") && !facts.has_holder &&
                            label_text(profile, row.labels, kLabels.peer).empty() &&
                            label_text(profile, row.labels, kLabels.unwind).empty();
    }
    const TimeSpan span = fit_into(bounds, row.stretch());
    facts.times->first_seen = std::min(facts.times->first_seen, span.first);

    const StallLabels* const stall = stalls.of(row);
    for (const StallKind kind : {StallKind::kBlocked, StallKind::kRunqueue, StallKind::kRunning}) {
      const size_t column =
          kind == StallKind::kRunning && stall != nullptr ? overrun : columns[static_cast<size_t>(kind)];
      const int64_t amount = column < profile.columns.size() ? profile.values_of(i)[column] : 0;
      const Measure measure = measure_of(kind, stall, facts);
      // A mutex that has a holder is nobody's idle wait.
      const bool can_be_parked =
          kind != StallKind::kRunqueue && measure != Measure::kCpu && !facts.has_holder;
      if (amount <= 0 || amount > kMostAmount) continue;
      const bool is_parked = can_be_parked && parked.is_parked(row);
      // The verdict can change with the thread's other waits, and that is no incident.
      if (measure == Measure::kStalls && facts.is_on_its_own) {
        if (!places[row.stack]) places[row.stack] = stacks_.hash_of_functions(row.stack);
        if (is_parked) facts.times->parked_places.insert(*places[row.stack]);
        if (facts.times->parked_places.contains(*places[row.stack])) continue;
      }
      if (is_parked) continue;

      Key key{measure, {}};
      if (measure <= Measure::kStalls) {
        if (!functions[row.stack]) functions[row.stack] = stacks_.own_frame(row.stack).function;
        key.second = *functions[row.stack];
      }
      Series* series = &series_of(*facts.times, key);
      if (measure == Measure::kCpu) {
        if (!key.second.empty() && facts.times->series.contains(key)) spread(span, amount, series->amounts);
        series = &series_of(*facts.times, {measure, {}});
      }
      spread(span, amount, series->amounts);
      if (stall != nullptr) {
        keep_longer(series->longest[cell_of(span.last - 1ns)], {{stall->start_of(row), row.stretch().last},
                                                                stall->tid,
                                                                stall->is_ongoing,
                                                                facts.has_holder,
                                                                facts.has_timed_out});
      }
    }
  }

  RecordedTime recorded;
  recorded.add(profile);
  // A filter can leave a profile without rows, and so without the name that its host has in the others.
  if (hosts.empty()) hosts.insert(recorded_.size() == 1 ? recorded_.begin()->first : profile.metadata.host);
  for (const std::string& host : hosts) {
    for (const Episode& stretch : recorded.stretches())
      spread({stretch.start, stretch.end()}, stretch.length.count(), recorded_[host]);
  }
}

}  // namespace wick
