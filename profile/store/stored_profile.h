// A profile in the store, and its file name.
//
//   a window       20260102T030405.000000000Z-60.000000000s.pb.gz
//   a merged file  20260102T030005.000000000Z-3600.000000000s-by60s-m1-9f3a12bc.pb.gz
//
// The name holds the UTC start and the duration, so names sort by time and a listing reads no file.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace wick {

struct StoredProfile {
  std::string name;
  WallTime start;
  std::chrono::nanoseconds duration{};
  uint64_t bytes = 0;
  std::chrono::seconds detail{1};  // The time that one row stands for.
  uint32_t merges = 0;             // How often its oldest rows were rewritten. 0 for a window.
  uint32_t sources_crc = 0;        // Of the list of windows that a merged file holds.
  WallTime modified;               // As a listing finds it. With the size, it tells a rewritten file.

  [[nodiscard]] WallTime end() const { return start + duration; }
  // Only files of the same hour are ever merged, so a reader can take the store an hour at a time.
  [[nodiscard]] WallTime hour() const { return std::chrono::floor<std::chrono::hours>(start); }
  // The rest is in the name.
  bool operator==(const StoredProfile& other) const { return name == other.name && bytes == other.bytes; }
};

inline constexpr std::string_view kProfileSuffix = ".pb.gz";
inline constexpr std::string_view kMergedInfix = "-by";
// While `wick symbolize --in-place` rewrites a profile, the new version has this name in the same folder.
inline constexpr std::string_view kSymbolizingName = ".wick-symbolizing";

WallTime modified_at(const struct stat& status);

std::string profile_name(WallTime start, std::chrono::nanoseconds duration);
std::string profile_name(const StoredProfile& profile);

// Takes only names that profile_name makes. Leaves `bytes` at 0.
std::optional<StoredProfile> parse_profile_name(std::string_view name);

}  // namespace wick
