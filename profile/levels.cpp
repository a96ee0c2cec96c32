#include "profile/levels.h"

#include <algorithm>

namespace wick {

bool is_level(std::string_view column) { return column.starts_with("inuse_"); }

bool has_level_column(const Profile& profile) {
  return std::ranges::any_of(profile.columns, is_level, &Column::name);
}

bool has_level(const Profile& profile, size_t sample) {
  const std::span<const int64_t> values = profile.values_of(sample);
  for (size_t column = 0; column < values.size(); ++column) {
    if (values[column] != 0 && is_level(profile.columns[column].name)) return true;
  }
  return false;
}

bool is_end_of_trace(const Episode& episode) {
  return episode.kind == EpisodeKind::kMark && episode.text.starts_with(kEndOfTraceMark);
}

}  // namespace wick
