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

// Whether the text asks for a moment within a second, as 14:03:05.25 and 1.5s do. 5m does not, whatever `now`
// is, and neither does a stored file's name.
bool names_fraction(std::string_view text, WallTime now);

// RFC 3339 in the local zone, rounded down, which parse_time takes back.
std::string format_time(WallTime time, int decimals = 0);

// As in "1767225600.250".
std::string format_unix_time(WallTime time);

// How many it takes to write the time exactly: 0, 3, 6 or 9.
int decimals_of(WallTime time);

}  // namespace wick
