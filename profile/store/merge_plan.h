// Chooses the next files to merge, from their names alone.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "profile/store/stored_profile.h"

namespace wick {

// A file that was rewritten this often is left as it is.
inline constexpr uint32_t kMaxMerges = 12;

struct MergePlan {
  std::vector<StoredProfile> inputs;  // Of one hour, the oldest first.
  std::chrono::seconds detail;
};

struct MergeRules {
  WallTime now;
  // Of the windows in a file with one-minute detail: so a busy hour becomes several files, not one that is
  // resampled hard.
  uint64_t max_input_bytes;
  // No merged file takes such a file in, or reaches across it.
  std::function<bool(const StoredProfile&)> is_exempt;
};

// Windows of an hour that ended a day ago, or anything finer than an hour of one that ended a week ago.
std::optional<MergePlan> plan_by_age(std::span<const StoredProfile> profiles, const MergeRules& rules);

// What would be due first if the day and the week were shortened alike. Failing that, hourly files of the
// same hour. None means that only deleting can make room.
std::optional<MergePlan> plan_for_room(std::span<const StoredProfile> profiles, const MergeRules& rules);

}  // namespace wick
