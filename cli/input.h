// Reads the profiles that a command analyses, from files, folders or the daemon.
#pragma once

#include <functional>

#include "base/result.h"
#include "cli/options.h"
#include "profile/profile.h"

namespace wick {

// Calls `visit` with each profile in the time range, filtered by the query, in order and on this thread. If
// there is none, warns what range there is. Equal rows of a profile may differ in their ids.
//
// A path that the user named must exist. A damaged file is skipped with a warning, so that it does not hide
// the rest, unless there is no other. `parked` is as for Filter::apply(), if the metric includes blocked
// time. `skipped` gets the number of skipped files.
Result<> read_input(const Input& input, const std::function<Result<>(const Profile&)>& visit,
                    int64_t* parked = nullptr, size_t* skipped = nullptr);

// Why nothing was selected, and what to try. `profiles` is how many were visited.
Error explain_empty(const Input& input, size_t profiles);

}  // namespace wick
