// Small questions about a profile and its rows.
#pragma once

#include <algorithm>
#include <string_view>

#include "profile/profile.h"

namespace wick {

// The number of columns if there is none of this name.
inline size_t column_index(const Profile& profile, std::string_view name) {
  return std::ranges::find(profile.columns, name, &Column::name) - profile.columns.begin();
}

// The last second that a row reaches into.
inline UnixSecond last_second_of(const Sample& row) {
  return row.is_spread() ? row.until - std::chrono::seconds(1) : row.time;
}

// Its columns, times and metadata, with no rows or tables.
inline Profile header_of(const Profile& profile) {
  return {profile.columns,     profile.default_column, profile.start,   profile.duration,
          profile.period_type, profile.period,         profile.metadata};
}

}  // namespace wick
