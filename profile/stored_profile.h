// A profile in the store, and its file name: 20260102T030405.000000000Z-60.000000000s.pb.gz.
//
// The name holds the UTC start and the duration, so names sort by time and a listing reads no file.
#pragma once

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
  bool operator==(const StoredProfile&) const = default;
};

inline constexpr std::string_view profile_suffix = ".pb.gz";

std::string profile_name(WallTime start, std::chrono::nanoseconds duration);

// Takes only names that profile_name makes. Leaves `bytes` at 0.
std::optional<StoredProfile> parse_profile_name(std::string_view name);

}  // namespace wick
