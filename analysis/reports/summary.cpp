#include "analysis/reports/summary.h"

#include <algorithm>

#include "analysis/query/lacking_metric.h"
#include "profile/history.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {

namespace {

void add_coarse(Summary::CoarseSecond& edge, UnixSecond second, bool is_beyond, int64_t weight) {
  if (is_beyond) edge = {second};
  if (edge.second == second) edge.amount = saturating_add(edge.amount, weight);
}

}  // namespace

std::vector<Episode> Summary::episodes() const {
  std::vector<Episode> all = gaps_between(spans);
  all.insert(all.end(), recorded_episodes.begin(), recorded_episodes.end());
  join_episodes(all);
  return all;
}

void Summary::add(const Profile& profile, std::span<const int64_t> weights) {
  profiles += profile.files();
  if (is_left_out(profile, weights)) {
    ++lost[kFilesWithoutMetric];
    return;
  }
  if (profile.start != WallTime()) {
    start = start == WallTime() ? profile.start : std::min(start, profile.start);
    end = std::max(end, profile.start + profile.duration);
  }
  const Metadata& metadata = profile.metadata;
  recorded_episodes.insert(recorded_episodes.end(), metadata.episodes.begin(), metadata.episodes.end());
  if (!metadata.rates.empty()) spans.push_back({.start = profile.start, .length = profile.duration});
  for (const RateChange& rate : metadata.rates)
    waits_estimated_below = std::max(waits_estimated_below, estimated_below(rate));
  for (const auto& [cause, count] : metadata.lost) {
    if (count != 0 && cause != kFilesWithoutMetric) lost[cause] += count;
  }

  std::vector<bool> is_whole(profile.label_sets.size());
  for (LabelSetId id = 0; id < is_whole.size(); ++id)
    is_whole[id] = find_label(profile, id, kLabels.unwind) == nullptr;
  const std::optional<size_t> count_column = find_column(profile, kColumns.samples);
  for (size_t i = 0; i < weights.size(); ++i) {
    if (count_column) samples = saturating_add(samples, profile.values_of(i)[*count_column]);
    if (weights[i] == 0) continue;
    records += profile.summed ? profile.summed->records[i] : 1;
    total = saturating_add(total, weights[i]);
    if (is_whole[profile.samples[i].labels]) whole = saturating_add(whole, weights[i]);
    if (ends_in_kernel(profile, profile.samples[i].stack)) kernel = saturating_add(kernel, weights[i]);
    if (const Sample& row = profile.samples[i]; row.has_time() && !row.has_fine_time()) {
      add_coarse(first_coarse, row.time, row.time < first_coarse.second, weights[i]);
      add_coarse(last_coarse, row.time, row.time > last_coarse.second, weights[i]);
    }
  }
}

void RecordedTime::add(const Profile& profile) {
  if (profile.start == WallTime()) {
    undated_ = saturating_add(undated_, profile.duration.count());
    return;
  }
  std::vector<Episode> holes;
  for (const Episode& episode : profile.metadata.episodes) {
    const EpisodeKind kind = episode.kind;
    if (kind == EpisodeKind::kPause || kind == EpisodeKind::kGap || kind == EpisodeKind::kSuspend)
      holes.push_back({.start = episode.start, .length = episode.length});
  }
  const WallTime end = profile.start + profile.duration;
  holes.push_back({.start = end});
  join_episodes(holes);
  WallTime from = profile.start;
  for (const Episode& hole : holes) {
    const WallTime to = std::min(hole.start, end);
    if (to > from) stretches_.push_back({.start = from, .length = to - from});
    from = std::max(from, hole.end());
  }
}

std::vector<Episode> RecordedTime::stretches() const {
  std::vector<Episode> joined = stretches_;
  join_episodes(joined);
  return joined;
}

std::chrono::nanoseconds RecordedTime::length() const {
  int64_t sum = undated_;
  for (const Episode& stretch : stretches()) sum = saturating_add(sum, stretch.length.count());
  return std::chrono::nanoseconds(sum);
}

}  // namespace wick
