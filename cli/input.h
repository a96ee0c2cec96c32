// Reads the profiles that a command analyses, from files, folders or the daemon. One is decoded at a time.
#pragma once

#include <functional>

#include "base/result.h"
#include "cli/options.h"
#include "profile/profile.h"

namespace wick {

// Calls `visit` with each profile in the time range, filtered by the query.
//
// A file that the user named must be readable. One that is merely among those of a folder or of the daemon is
// skipped with a warning, so that it does not hide the rest, unless there is no other.
// `parked` is as for Filter::apply().
Result<> read_input(const Input& input, const std::function<Result<>(const Profile&)>& visit,
                    int64_t* parked = nullptr);

// Why nothing was selected, and what to try. `profiles` is how many were visited.
Error explain_empty(const Input& input, size_t profiles);

}  // namespace wick
