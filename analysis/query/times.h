// Points in time as people type and read them. docs/reference/reports.md lists the forms.
//
// A clock time that did not happen, or happened twice, is refused: only the user knows what was meant.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

// A time of day with no date is the last one up to `now`. Times outside 1970 to 2262, which a profile cannot
// hold, stop at those years.
Result<WallTime> parse_time(std::string_view text, WallTime now);

// For the end of a range. A time of day is the first one after `since`, and a stored file's name and "now/d"
// stand for their ends.
Result<WallTime> parse_end_time(std::string_view text, WallTime now, std::optional<WallTime> since);

// RFC 3339 in the local zone, to the second, which parse_time takes back.
std::string format_time(WallTime time);

}  // namespace wick
