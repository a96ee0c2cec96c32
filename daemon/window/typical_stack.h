// The stack that stands for what a thread ran during a stretch of time.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "profile/profile.h"

namespace wick {

struct ThreadStretch {
  int64_t tid = 0;
  TimeSpan stretch;
};

// For each, the stack of one of its CPU samples, found by going from the root into the function with the most
// samples at each call. Nothing if it has none. The rows from `first_row` on are read once for all.
std::vector<std::optional<StackId>> typical_stacks(const Profile& profile, size_t first_row,
                                                   std::span<const ThreadStretch> wanted);

}  // namespace wick
