// Rows that stand for whole steps of time, such as minutes. Stalls keep their own time.
#pragma once

#include <cstdint>

#include "profile/schema.h"
#include "profile/store/stored_profile.h"

namespace wick {

// Moves each row that has a `time` into the seconds that `file` touches. One without a fine time gets an
// `until`.
void clamp_times(Profile& profile, const StoredProfile& file);

// Widens clamped rows to multiples of `step`, and drops their fine times. One that crosses them is cut into
// its first step, its last and the whole ones between, with the shares that a time range would take. So a
// range that starts and ends on such multiples sees no change, but for rounding.
void widen_times(Profile& profile, std::chrono::seconds step);

// Takes those of `labels` that do not survive merging off every row.
void drop_short_lived_labels(Profile& profile, std::span<const LabelSpec> labels = all_labels());

// All that a merge into steps of this length does to the sums of `file`, short of adding them up.
void coarsen_sums(Profile& profile, const StoredProfile& file, std::chrono::seconds step);

}  // namespace wick
