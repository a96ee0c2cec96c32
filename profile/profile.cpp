#include "profile/profile.h"

#include <algorithm>

namespace wick {

std::string default_column_of(const Profile& profile) {
  for (const Column& column : profile.columns) {
    if (column.name == profile.default_column) return column.name;
  }
  return profile.columns.empty() ? "" : profile.columns.back().name;
}

size_t add_column(Profile& profile, const Column& column) {
  const size_t width = profile.columns.size();
  const size_t index = std::ranges::find(profile.columns, column) - profile.columns.begin();
  if (index < width) return index;

  std::vector<int64_t> wider(profile.samples.size() * (width + 1));
  for (size_t sample = 0; sample < profile.samples.size(); ++sample) {
    std::ranges::copy(profile.values_of(sample), &wider[sample * (width + 1)]);
  }
  profile.values = std::move(wider);
  profile.columns.push_back(column);
  return index;
}

}  // namespace wick
