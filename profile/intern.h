// For adding a few strings to a finished profile. Each call searches them all; ProfileBuilder has an index.
#pragma once

#include <algorithm>
#include <string_view>

#include "profile/profile.h"

namespace wick {

inline StringId intern(Profile& profile, std::string_view text) {
  const auto id = static_cast<StringId>(std::ranges::find(profile.strings, text) - profile.strings.begin());
  if (id == profile.strings.size()) profile.strings.emplace_back(text);
  return id;
}

}  // namespace wick
