// Files that were given together with others, and lack the metric that is reported.
#pragma once

#include <algorithm>
#include <span>

#include "profile/profile.h"

namespace wick {

// The loss that the reader notes in such a file. It keeps its samples, for analyses with further metrics.
inline constexpr const char* kFilesWithoutMetric = "files_without_metric";

// Then its samples and its time must not be counted either. An analysis without weights uses no metric.
inline bool is_left_out(const Profile& profile, std::span<const int64_t> weights) {
  return profile.metadata.lost.contains(kFilesWithoutMetric) && weights.size() == profile.samples.size() &&
         std::ranges::all_of(weights, [](int64_t weight) { return weight == 0; });
}

}  // namespace wick
