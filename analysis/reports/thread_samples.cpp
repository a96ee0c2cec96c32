#include "analysis/reports/thread_samples.h"

#include <algorithm>
#include <array>

#include "analysis/reports/row_times.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "runtimes/parked/parked_waits.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr auto kSteps =
    std::to_array<nanoseconds>({kSampleSlot, 100ms, 1s, 10s, 1min, 10min, 1h, 24h, 720h, 8760h});
// That cutting rows into steps may add.
constexpr int64_t kMostAddedPieces = 500'000;

WallTime step_of(WallTime time, nanoseconds step) { return time - time.time_since_epoch() % step; }

SampledThread thread_of(const Profile& profile, LabelSetId labels) {
  const std::string& host = label_text(profile, labels, kLabels.host);
  return {host.empty() ? profile.metadata.host : host, label_number(profile, labels, kLabels.pid),
          label_number(profile, labels, kLabels.tid), label_text(profile, labels, kLabels.comm),
          label_text(profile, labels, kLabels.thread)};
}

// Only of a metric that has waits in it.
class RowStates {
 public:
  RowStates(const Profile& profile, const std::string& metric) : profile_(profile), parked_(profile) {
    if (includes_blocked(metric)) blocked_ = find_column(profile, kColumns.blocked);
    if ((column_spec(metric).states & kRunnableState) != 0)
      runqueue_ = find_column(profile, kColumns.runqueue);
  }

  ThreadState of(size_t row) {
    const std::span<const int64_t> values = profile_.values_of(row);
    if (runqueue_ && values[*runqueue_] != 0) return ThreadState::kRunqueue;
    if (!blocked_ || values[*blocked_] == 0) return ThreadState::kRunning;
    return parked_.is_parked(profile_.samples[row]) ? ThreadState::kParked : ThreadState::kBlocked;
  }

 private:
  const Profile& profile_;
  ParkedWaits parked_;
  std::optional<size_t> blocked_;
  std::optional<size_t> runqueue_;
};

void add_up_steps(std::vector<ThreadSample>& samples) {
  const auto key = [](const ThreadSample& sample) { return std::pair(sample.start, sample.stack); };
  std::ranges::sort(samples, {}, key);
  std::vector<ThreadSample> sums;
  for (const ThreadSample& sample : samples) {
    if (sums.empty() || key(sums.back()) != key(sample)) sums.push_back({sample.start, sample.stack});
    sums.back().amount = saturating_add(sums.back().amount, sample.amount);
  }
  samples = std::move(sums);
}

}  // namespace

uint32_t ThreadSamples::add_thread(SampledThread named) {
  if (named.host.empty() && hosts_.size() == 1) named.host = *hosts_.begin();
  return thread(named);
}

uint32_t ThreadSamples::thread(const SampledThread& named) {
  hosts_.insert(named.host);
  const auto [known, is_new] = thread_ids_.try_emplace(
      {named.host, named.pid, named.tid, named.pid == 0 ? named.comm : "", named.tid == 0 ? named.name : ""},
      threads_.size());
  if (is_new) {
    threads_.push_back(named);
    named_at_.emplace_back();
  }
  return known->second;
}

Result<> ThreadSamples::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  const RowTimes times(profile, range_);
  RowStates states(profile, metric_.name());
  if (const std::optional<TimeSpan>& whole = times.whole()) {
    span_ = {std::min(whole->first, span_.value_or(*whole).first),
             std::max(whole->last, span_.value_or(*whole).last)};
  }
  const bool is_moment = is_level(metric_.name());
  frames_.begin(profile);
  std::vector<std::optional<uint32_t>> threads(profile.label_sets.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    const Sample& sample = profile.samples[i];
    std::optional<uint32_t>& id = threads[sample.labels];
    if (!id) id = thread(thread_of(profile, sample.labels));
    Row row{times.whole() ? times.of(sample) : TimeSpan(), *id, frames_.stack(sample.stack, states.of(i)),
            weights[i], times.stalls().has(sample)};
    // A level is never split over time.
    if (is_moment && times.whole()) row.span.first = row.span.last - 1ns;
    rows_.push_back(row);
    // The row's own stretch counts, and not the part of it that the profile's ends leave.
    const nanoseconds stretch = sample.has_time() ? sample.stretch().length() : row.span.length();
    if (times.whole()) finest_ = std::min(finest_, row.is_exact ? kSampleSlot : stretch);
    // A process takes a new name when it starts a program.
    if (row.span.first > named_at_[*id]) {
      named_at_[*id] = row.span.first;
      threads_[*id] = thread_of(profile, sample.labels);
    }
  }
  return {};
}

nanoseconds ThreadSamples::choose_step() const {
  const nanoseconds finest = std::min(rows_.empty() ? kSampleSlot : finest_, kSteps.back());
  for (const nanoseconds step : kSteps) {
    int64_t added = 0;
    for (const Row& row : rows_)
      added =
          saturating_add(added, (step_of(row.span.last - 1ns, step) - step_of(row.span.first, step)) / step);
    if (step >= finest && added <= kMostAddedPieces) return step;
  }
  return WallTime::max().time_since_epoch() / 2;
}

Result<ThreadTable> ThreadSamples::finish() && {
  WICK_CHECK(metric_.check_found());
  ThreadTable table{.span = span_.value_or(TimeSpan{{}, WallTime(1s)})};
  for (Row& row : rows_) {
    if (row.span.length() != 0ns) continue;
    row.span = table.span;
    finest_ = std::min(finest_, row.span.length());
  }
  table.step = choose_step();
  for (const Row& row : rows_) {
    if (!row.is_exact && row.span.length() > table.step)
      table.spread = saturating_add(table.spread, row.amount);
    for (WallTime start = step_of(row.span.first, table.step); start < row.span.last; start += table.step) {
      if (const int64_t part = row.span.share(row.amount, {start, start + table.step}); part != 0)
        threads_[row.thread].samples.push_back({start, row.stack, part});
    }
  }
  for (SampledThread& thread : threads_) {
    add_up_steps(thread.samples);
    if (hosts_.size() == 1) thread.host.clear();
  }
  table.threads = std::move(threads_);
  return table;
}

}  // namespace wick
