#include "analysis/summary.h"

#include <algorithm>

#include "analysis/names.h"
#include "profile/saturate.h"

namespace wick {

void Summary::add(const Profile& profile, std::span<const int64_t> weights) {
  ++profiles;
  if (profile.start != WallTime()) {
    start = start == WallTime() ? profile.start : std::min(start, profile.start);
    end = std::max(end, profile.start + profile.duration);
  }
  for (const auto& [cause, count] : profile.metadata.lost) {
    if (count != 0) lost[cause] += count;
  }

  std::vector<bool> is_whole(profile.label_sets.size());
  for (LabelSetId id = 0; id < is_whole.size(); ++id)
    is_whole[id] = find_label(profile, id, "unwind") == nullptr;
  const size_t count_column =
      std::ranges::find(profile.columns, "samples", &Column::name) - profile.columns.begin();
  for (size_t i = 0; i < weights.size(); ++i) {
    total = saturating_add(total, weights[i]);
    if (is_whole[profile.samples[i].labels]) whole = saturating_add(whole, weights[i]);
    if (count_column < profile.columns.size())
      samples = saturating_add(samples, profile.values_of(i)[count_column]);
  }
}

}  // namespace wick
