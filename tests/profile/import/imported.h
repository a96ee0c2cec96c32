// Imports text the way a report does: recognised, converted to pprof and read again.
#pragma once

#include <gmock/gmock.h>

#include "profile/import/import.h"
#include "profile/pprof/pprof.h"
#include "tests/profile/sketch.h"

namespace wick::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

inline Profile imported(std::string_view bytes) {
  EXPECT_TRUE(is_foreign(bytes));
  const Result<Profile> profile = import_profile(bytes);
  if (profile) return decode_pprof(encode_pprof(*profile)).value();
  ADD_FAILURE() << profile.error().text();
  return {};
}

inline std::string refusal_of(std::string_view bytes) {
  EXPECT_TRUE(is_foreign(bytes));
  const Result<Profile> profile = import_profile(bytes);
  return profile ? "accepted" : profile.error().text();
}

// As in "samples/count cpu/nanoseconds".
inline std::string columns_in(const Profile& profile) {
  return absl::StrJoin(profile.columns, " ", [](std::string* text, const Column& column) {
    *text += column.name + "/" + column.unit;
  });
}

// The frames of the only stack, from the root, as in "main /src/a.c:3 in /bin/app".
inline std::vector<std::string> places_in(const Profile& profile) {
  EXPECT_EQ(profile.samples.size(), 1);
  std::vector<std::string> places;
  for (const LocationId id : profile.stacks.at(profile.samples.at(0).stack)) {
    const Location& location = profile.locations[id];
    const std::string& module = profile.strings[profile.mappings[location.mapping].file];
    if (location.lines.empty()) places.push_back(fmt::format("{:#x} in {}", location.address, module));
    for (const Line& line : location.lines) {
      const Function& function = profile.functions[line.function];
      std::string& place = places.emplace_back(profile.strings[function.name]);
      if (function.file != 0) place += fmt::format(" {}:{}", profile.strings[function.file], line.line);
      if (!module.empty()) place += " in " + module;
    }
  }
  return {places.rbegin(), places.rend()};
}

inline std::string repeated(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace wick::test
