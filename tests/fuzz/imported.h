// What must hold for whatever an importer accepts: reports get it through pprof, with the same sums.
#pragma once

#include <vector>

#include "profile/import/lines.h"
#include "profile/pprof/pprof.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {

// UBSan finds a sum that overflows.
inline std::vector<int64_t> column_sums(const Profile& profile) {
  std::vector<int64_t> sums(profile.columns.size());
  for (size_t i = 0; i < profile.values.size(); ++i) sums[i % sums.size()] += profile.values[i];
  return sums;
}

inline void check_imported(const Result<Profile>& profile) {
  if (!profile) return;
  const Result<Profile> again = decode_pprof(encode_pprof(*profile));
  WICK_REQUIRE(again && again->columns == profile->columns);
  WICK_REQUIRE(column_sums(*again) == column_sums(*profile));
  WICK_REQUIRE(again->metadata.lost == profile->metadata.lost);
}

// Where the text is cut into pieces makes no difference.
inline void check_line_parser(std::unique_ptr<LineParser> (*make)(size_t), std::string_view input) {
  const auto parse = [&](size_t cut) -> Result<Profile> {
    LineFeeder lines(make(input.size()));
    WICK_CHECK(lines.take(input.substr(0, cut)));
    WICK_CHECK(lines.take(input.substr(cut)));
    return lines.finish();
  };
  const Result<Profile> whole = parse(0);
  const Result<Profile> halves = parse(input.size() / 2);
  WICK_REQUIRE(whole.has_value() == halves.has_value());
  WICK_REQUIRE(whole ? whole->values == halves->values : whole.error().message == halves.error().message);
  check_imported(whole);
}

}  // namespace wick::test
