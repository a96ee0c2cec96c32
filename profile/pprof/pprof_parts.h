// Reads a pprof file of any size in bounded memory, as several profiles that add up to it.
#pragma once

#include <functional>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

struct PartLimits {
  size_t sample_bytes;  // Of each part's samples, unpacked.
  size_t table_bytes;   // Of everything else, which each part needs. More is an error with the code EFBIG.
};

// Only the first part has the metadata. `fd` is read from its start.
Result<> read_in_parts(int fd, const PartLimits& limits, const std::function<Result<>(Profile)>& visit);

}  // namespace wick
