// Which windows a stored file holds.
//
// Times cannot tell, because windows overlap after the clock was stepped back. So a merged file lists its
// windows in the extra field of its gzip header, which pprof tools skip and one small read finds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/store/stored_profile.h"

namespace wick {

// A hash of each window's start and duration, in ascending order.
using Sources = std::vector<uint64_t>;

// What the 64 KiB of the field have room for.
inline constexpr size_t kMaxSources = 8000;

// A window holds itself, and `fd` is then not read.
Result<Sources> read_sources(const StoredProfile& profile, int fd);

// Puts the list into the header of what encode_pprof returned. Returns the CRC for the file's name.
uint32_t add_sources(std::string& gzipped, const Sources& sources);

// The CRC-32 of a whole file.
Result<uint32_t> file_checksum(int fd);

}  // namespace wick
