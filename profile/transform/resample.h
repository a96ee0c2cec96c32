// Makes a profile smaller without changing its totals.
//
// Heavy rows stay as they are. Light ones are put in order of minute, process and call tree and cut into
// groups, and one row of each group, drawn in proportion to its weight, takes the whole group's values. So
// every column's total is exact, every row is right on average, and a minute, or a process or a subtree in
// it, is off by at most the two groups at its edges.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "profile/profile.h"

namespace wick {

// At most `max_rows` rows, or one a column if that is more, and only the table entries that they use. If rows
// had to go, the result says so with a `resampled` episode, and counts them as lost `detail`.
Profile resample(const Profile& profile, size_t max_rows, uint64_t seed);

struct Fitted {
  std::string bytes;
  size_t full_size = 0;  // With every row.
  size_t rows_folded = 0;
};

// As pprof of at most `max_bytes`, unless a hundred rows take more.
Fitted encode_within(const Profile& profile, size_t max_bytes, uint64_t seed);

}  // namespace wick
