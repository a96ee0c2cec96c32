// Which columns are levels. A flow, such as CPU time, adds up over time. A level, such as memory in use, is
// what there was at one moment: it is never added over time, split over time, or divided by time.
#pragma once

#include <string_view>

#include "profile/profile.h"

namespace wick {

bool is_level(std::string_view column);

bool has_level_column(const Profile& profile);

// Whether the sample has a value for any level.
bool has_level(const Profile& profile, size_t sample);

// The daemon's mark at the end of a trace starts with this. Stored marks tell one snapshot from the next.
inline constexpr std::string_view kEndOfTraceMark = "the trace of the ";

bool is_end_of_trace(const Episode& episode);

}  // namespace wick
