// V8's .cpuprofile, from Node.js, Deno and Chrome: a tree of calls, and the node and the time of each sample.
//
// V8 samples its thread whether it runs or waits, so the time is `wall`. A sample lasts until the next one.
#pragma once

#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

bool looks_like_cpuprofile(std::string_view start);

Result<Profile> import_cpuprofile(std::string_view json, size_t file_bytes);

}  // namespace wick
