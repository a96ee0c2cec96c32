// Profiles as pprof bytes. docs/reference/profile-format.md describes what is written.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

// What decode_pprof accepts, so that a small file cannot claim unbounded memory or time.
namespace pprof_limits {
inline constexpr size_t kBytes = size_t{512} << 20;  // After gunzip.
inline constexpr size_t kColumns = 256;
inline constexpr size_t kLocationsPerStack = 65536;
inline constexpr size_t kLinesPerLocation = 1024;
inline constexpr size_t kLabelsPerSample = 1024;
inline constexpr size_t kLinesPerStack = 1 << 20;
inline constexpr size_t kFieldBytes = size_t{16} << 20;  // One string or sample, when read in pieces.

// A gzipped file may take memory in proportion to its size, with a floor.
inline constexpr size_t kMemoryFloor = size_t{160} << 20;
inline constexpr size_t kMemoryPerByte = 256;
}  // namespace pprof_limits

// Gzipped. Tables are reordered to compress well, and what no sample refers to is left out.
std::string encode_pprof(const Profile& profile);

// Takes any tool's pprof, plain or in one or more gzip members. Every id in the result is in range.
Result<Profile> decode_pprof(std::string_view bytes);

// Quicker, for a profile that is only added up: what the file has twice, a string or a sample, stays twice.
// Nothing for a file that needs decode_pprof: a large one, or one that does not unpack to its
// unpacked_size().
std::optional<Result<Profile>> decode_pprof_as_written(std::string_view bytes);

// Like decode_pprof, for gzip only, without ever holding the samples unpacked. decode_pprof does this for a
// large profile.
Result<Profile> decode_pprof_in_pieces(std::string_view bytes);

}  // namespace wick
