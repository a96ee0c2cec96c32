#include "profile/noise.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "profile/history.h"
#include "profile/metric.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

// A wait above the threshold is measured exactly, yet one slow call is no trend.
constexpr std::chrono::nanoseconds kLeastDrawOfAWait = std::chrono::milliseconds(10);

// A size is not sampled, but it is stored only to 2%. With this, 100 MiB must change by some 5%.
constexpr double kDrawOfASize = 16 << 10;

// Wick's usual interval between sampled bytes.
constexpr double kHeapInterval = 4096;

// It doubles each time that so many more sampled blocks are alive.
constexpr double kLiveBlocksPerDoubling = 16384;

// At most so many bytes lie between two that were sampled.
double live_interval(const Profile& profile, size_t bytes) {
  if (profile.period_type.name != kColumns.cpu) return std::max(1.0, static_cast<double>(profile.period));
  double sum = 0;
  for (size_t i = 0; i < profile.samples.size(); ++i)
    sum += std::abs(static_cast<double>(profile.values_of(i)[bytes]));
  return kHeapInterval + sum / kLiveBlocksPerDoubling;
}

// How many draws stand behind each sample of one profile.
class DrawCounter {
 public:
  DrawCounter(const Profile& profile, std::string_view metric) : profile_(profile) {
    const ColumnSpec column = column_spec(metric);
    const std::optional<size_t> counts = find_column(profile, column.counted_by);
    if (column.subject == Subject::kHeap) {
      objects_ = counts;
      bytes_ = find_column(profile, is_level(metric) ? kColumns.inuse_space : kColumns.alloc_space);
      if (bytes_ && is_level(metric)) live_interval_ = live_interval(profile, *bytes_);
    } else {
      (column.counted_by == kColumns.samples ? samples_ : contentions_) = counts;
    }
    if (column.subject == Subject::kWaiting) {
      wait_ = kLeastDrawOfAWait;
      for (const RateChange& rate : profile.metadata.rates) wait_ = std::max(wait_, estimated_below(rate));
    }
    if (profile.period_type.name == metric) period_ = static_cast<double>(profile.period);
    if (is_gauge(metric)) period_ = kDrawOfASize;
  }

  [[nodiscard]] double count(size_t sample, double weight) const {
    const auto value = [&](std::optional<size_t> at) {
      return at ? std::abs(static_cast<double>(profile_.values_of(sample)[*at])) : 0;
    };
    // In Wick's profiles the period is the timer's, and every wait for a lock is taken.
    const double own_period = objects_ ? kHeapInterval : 1;
    const double period = profile_.period_type.name == kColumns.cpu
                              ? own_period
                              : std::max(1.0, static_cast<double>(profile_.period));
    if (value(samples_) > 0) return value(samples_);
    // Blocks in use are not events that come by chance, and a large one is always taken. Whatever their size,
    // the error is at most that of a draw for each interval.
    if (live_interval_ > 0 && value(bytes_) > 0) return value(bytes_) / live_interval_;
    // A heap profiler takes an object with a chance that grows with its size, and scales its counts up.
    if (value(objects_) > 0) return -value(objects_) * std::expm1(-value(bytes_) / value(objects_) / period);
    // One in `period` is taken. Delays differ in length, which about doubles the variance.
    if (value(contentions_) > 0) return value(contentions_) / period / 2;
    if (wait_.count() > 0) return weight / static_cast<double>(wait_.count());
    return period_ > 0 ? weight / period_ : 1;
  }

 private:
  const Profile& profile_;
  std::optional<size_t> samples_;
  std::optional<size_t> objects_;
  std::optional<size_t> bytes_;
  std::optional<size_t> contentions_;
  std::chrono::nanoseconds wait_{};
  double period_ = 0;
  double live_interval_ = 0;
};

// The least size of a draw. After resampling, one drawn row stands for a group that is no heavier than the
// rows that stayed. Those with a fine time were not resampled, and say nothing of that. Between bursts of the
// scheduler's hooks, which old files have, one wait stands for any number.
double least_draw(const Profile& profile, std::string_view metric, std::span<const int64_t> weights) {
  const auto has = [&](EpisodeKind kind) {
    return std::ranges::count(profile.metadata.episodes, kind, &Episode::kind) != 0;
  };
  if (column_spec(metric).subject == Subject::kWaiting && has(EpisodeKind::kOffCpuGap)) return HUGE_VAL;
  if (!has(EpisodeKind::kResampled)) return 0;
  if (const auto noted = profile.least_draws.find(metric); noted != profile.least_draws.end())
    return noted->second;
  double sum = 0;
  double rows = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0 || profile.samples[i].has_fine_time()) continue;
    sum += std::abs(static_cast<double>(weights[i]));
    ++rows;
  }
  return 2 * sum / std::max(1.0, rows);
}

}  // namespace

void Estimate::add(const Estimate& other) {
  amount = saturating_add(amount, other.amount);
  variance += other.variance;
}

double Estimate::draw_size(double otherwise) const {
  return amount > 0 && variance > 0 ? variance / static_cast<double>(amount) : otherwise;
}

void note_least_draws(Profile& profile) {
  if (std::ranges::count(profile.metadata.episodes, EpisodeKind::kResampled, &Episode::kind) == 0) return;
  for (const std::string_view metric : kComparedMetrics) {
    if (const Result<std::vector<int64_t>> weights = Metric(std::string(metric)).weigh(profile))
      profile.least_draws.emplace(metric, least_draw(profile, metric, *weights));
  }
}

std::vector<double> sampling_variances(const Profile& profile, std::string_view metric,
                                       std::span<const int64_t> weights) {
  const DrawCounter draws(profile, metric);
  const double least = least_draw(profile, metric, weights);
  std::vector<double> variances(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    const double weight = std::abs(static_cast<double>(weights[i]));
    if (weight == 0) continue;
    const double size = weight / std::max(1.0, draws.count(i, weight));
    variances[i] = weight * std::max(size, profile.samples[i].has_fine_time() ? 0 : std::min(weight, least));
  }
  return variances;
}

}  // namespace wick
