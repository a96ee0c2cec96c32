// Rows that stand for whole steps of time, such as minutes.
#pragma once

#include <cstdint>

#include "profile/schema.h"
#include "profile/store/stored_profile.h"

namespace wick {

// Gives each row that has a `time` an `until`, both within the seconds that `file` touches.
void clamp_times(Profile& profile, const StoredProfile& file);

// Widens clamped rows to multiples of `step`. One that crosses them is cut into its first step, its
// last and the whole ones between, with the shares that a time range would take. So a range that starts and
// ends on such multiples sees no change, but for rounding.
void widen_times(Profile& profile, std::chrono::seconds step);

// Takes those of `labels` that do not survive merging off every row.
void drop_short_lived_labels(Profile& profile, std::span<const LabelSpec> labels = all_labels());

// Like resample, but each step keeps its own totals, unless there are more than 128.
Profile resample_steps(Profile profile, size_t max_rows, uint64_t seed);

}  // namespace wick
