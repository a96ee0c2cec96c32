// Points in time as people type and read them.
#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

// Takes "now", "10m", "10m ago", "today", "yesterday", "14:03", "yesterday 14:03:30", "2026-01-02 14:03",
// RFC 3339 and "@EPOCH". A time of day with no date is the first one after `after`, or without that the last
// one up to `now`. Times outside 1970 to 2262, which a profile cannot hold, stop at those years.
Result<WallTime> parse_time(std::string_view text, WallTime now, absl::TimeZone zone,
                            std::optional<WallTime> after = std::nullopt);

// RFC 3339 in the local zone, to the second, which parse_time takes back.
std::string format_time(WallTime time);

}  // namespace wick
