// perf.data, read by the `perf` on the user's PATH. Only that knows its own version's records, and has the
// cache of the binaries that were recorded.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

inline constexpr size_t kPerfMagicBytes = 8;

// In either byte order.
inline bool is_perf_data(std::string_view bytes) {
  return bytes.starts_with("PERFILE2") || bytes.starts_with("2ELIFREP");
}

// perf opens the file itself, so it may be of any size, and perf's rule about its owner applies.
Result<Profile> import_perf_file(const std::string& path);

// For one that came through a pipe or from gzip.
Result<Profile> import_perf_bytes(std::string_view bytes);

}  // namespace wick
