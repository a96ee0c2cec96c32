#include "profile/profile.h"

namespace wick {

std::string default_column_of(const Profile& profile) {
  for (const Column& column : profile.columns) {
    if (column.name == profile.default_column) return column.name;
  }
  return profile.columns.empty() ? "" : profile.columns.back().name;
}

}  // namespace wick
