// Reads the profiles that a command analyses, from files, folders or the daemon.
#pragma once

#include <functional>

#include "base/result.h"
#include "cli/common/options.h"
#include "profile/profile.h"

namespace wick {

struct Readings;

// What only the reading knows, since an analysis never sees it.
struct Omissions {
  bool has_earlier_snapshots = false;  // Of a level.
  int64_t parked = 0;                  // Blocked time of parked threads among the selected samples.
  bool parked_is_left_out = false;
  size_t skipped = 0;  // Files that could not be read.
  TimeRange due;  // What the profiles should cover: the range that was asked for, as far as it has passed.
};

using VisitSnapshots = std::function<Result<>(const Profile&, const Readings&)>;

// Calls `visit` with each profile in the time range, filtered by the query, in order and on this thread. If
// there is none, warns what range there is. Equal rows of a profile may differ in their ids.
//
// A path that the user named must exist. A damaged file is skipped with a warning, so that it does not hide
// the rest, unless there is no other.
//
// Of a level, `visit` sees only the latest snapshot, for which a profile may have to come late.
// `visit_snapshots` gets each profile before that, with all that it has.
Result<Omissions> read_input(const Input& input, const std::function<Result<>(const Profile&)>& visit,
                             const VisitSnapshots& visit_snapshots = nullptr);

// Why nothing was selected, and what to try. `profiles` is how many were visited.
Error explain_empty(const Input& input, size_t profiles);

}  // namespace wick
