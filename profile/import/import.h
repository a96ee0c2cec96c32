// Other tools' profiles, recognised by their content. docs/reference/importing.md says what each becomes.
//
// It runs `perf` for a perf.data, so it is for files that the user named, and not for a store or a daemon.
#pragma once

#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

// Whether the bytes, plain or gzipped, are text or a known format. Never true of a pprof file, even a damaged
// one, unless the damage has replaced its start.
bool is_foreign(std::string_view bytes);

// For bytes that is_foreign(). In the fix of an error, FILE stands for the file's name.
Result<Profile> import_profile(std::string_view bytes);

}  // namespace wick
