#include "analysis/reports/summary.h"

#include <algorithm>

#include "analysis/query/names.h"
#include "profile/history.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {

std::vector<Episode> Summary::episodes() const {
  std::vector<Episode> all = gaps_between(spans);
  all.insert(all.end(), recorded_episodes.begin(), recorded_episodes.end());
  join_episodes(all);
  return all;
}

void Summary::add(const Profile& profile, std::span<const int64_t> weights) {
  ++profiles;
  if (profile.start != WallTime()) {
    start = start == WallTime() ? profile.start : std::min(start, profile.start);
    end = std::max(end, profile.start + profile.duration);
  }
  const Metadata& metadata = profile.metadata;
  recorded_episodes.insert(recorded_episodes.end(), metadata.episodes.begin(), metadata.episodes.end());
  if (!metadata.rates.empty()) spans.push_back({.start = profile.start, .length = profile.duration});
  for (const auto& [cause, count] : metadata.lost) {
    if (count != 0) lost[cause] += count;
  }

  std::vector<bool> is_whole(profile.label_sets.size());
  for (LabelSetId id = 0; id < is_whole.size(); ++id)
    is_whole[id] = find_label(profile, id, kLabels.unwind) == nullptr;
  const std::optional<size_t> count_column = find_column(profile, kColumns.samples);
  for (size_t i = 0; i < weights.size(); ++i) {
    if (count_column) samples = saturating_add(samples, profile.values_of(i)[*count_column]);
    if (weights[i] == 0) continue;
    ++records;
    total = saturating_add(total, weights[i]);
    if (is_whole[profile.samples[i].labels]) whole = saturating_add(whole, weights[i]);
    if (ends_in_kernel(profile, profile.samples[i].stack)) kernel = saturating_add(kernel, weights[i]);
  }
}

}  // namespace wick
