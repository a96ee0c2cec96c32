// Any bytes as a profile. What is accepted must survive being written, journaled, read in pieces, merged and
// resampled.
#include <algorithm>

#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/pprof/pprof_stream.h"
#include "profile/saturate.h"
#include "profile/store/journal.h"
#include "profile/store/merged_stalls.h"
#include "profile/store/time_steps.h"
#include "profile/transform/merge.h"
#include "profile/transform/resample.h"
#include "tests/fuzz/fuzz.h"
#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

void require_same(const Profile& a, const Profile& b) {
  WICK_REQUIRE(a.columns == b.columns && default_column_of(a) == default_column_of(b));
  WICK_REQUIRE(a.start == b.start && a.duration == b.duration);
  WICK_REQUIRE(a.period_type == b.period_type && a.period == b.period);
  WICK_REQUIRE(a.metadata == b.metadata);
  WICK_REQUIRE(describe(a, true) == describe(b, true));
}

bool repeats_a_column(const Profile& profile) {
  return std::ranges::any_of(
      profile.columns, [&](const Column& column) { return std::ranges::count(profile.columns, column) > 1; });
}

void check_merged_with_itself(Profile profile) {
  ProfileMerger merger;
  merger.add(profile);
  merger.add(profile);
  const Profile sum = decode_pprof(encode_pprof(std::move(merger).finish())).value();
  if (repeats_a_column(profile)) return;
  for (int64_t& value : profile.values) value = saturating_add(value, value);
  WICK_REQUIRE(describe(sum, true) == describe(profile, true));
}

void check_as_torn_journal(const Profile& profile) {
  std::string member;
  std::ignore = PprofStream().update(profile, 0, [&member](const std::string& bytes, bool) {
    member = bytes;
    return Result<>();
  });
  const Profile recovered = decode_journal(member + member.substr(0, member.size() - 1)).value();
  WICK_REQUIRE(recovered.metadata == profile.metadata);
  WICK_REQUIRE(describe(recovered, true) == describe(profile, true));
}

// Nothing if a sum could overflow.
std::optional<std::vector<int64_t>> totals_of(const Profile& profile) {
  std::vector<int64_t> totals(profile.columns.size());
  for (size_t i = 0; i < profile.values.size(); ++i) {
    if (profile.values[i] > INT32_MAX || profile.values[i] < INT32_MIN) return std::nullopt;
    totals[i % totals.size()] += profile.values[i];
  }
  return totals;
}

void check_made_smaller(const Profile& profile) {
  Profile coarse = profile;
  keep_longest_stalls(coarse, std::chrono::minutes(1), PiecesAtHand::kAllThere);
  coarsen_sums(coarse, {.start = at(1000), .duration = std::chrono::minutes(2)}, std::chrono::minutes(1));
  for (const Profile& smaller : {resample(profile, profile.samples.size() / 2, 1), coarse}) {
    const auto before = totals_of(profile);
    const auto after = totals_of(smaller);
    WICK_REQUIRE(!before || !after || before == after);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const Result<Profile> profile = decode_pprof(input);
  const size_t half = input.size() / 2;
  const Result<Profile> in_pieces = decode_pprof_in_pieces(
      is_gzip(input) ? std::string(input) : gzip(input.substr(0, half)) + gzip(input.substr(half)));
  WICK_REQUIRE(profile.has_value() == in_pieces.has_value());
  if (is_gzip(input)) WICK_REQUIRE(decode_journal(input) || !profile);
  const std::optional<Result<Profile>> as_written = decode_pprof_as_written(input);
  WICK_REQUIRE(!as_written || as_written->has_value() == profile.has_value());
  if (!profile) return;
  if (as_written) require_same(*profile, decode_pprof(encode_pprof(**as_written)).value());
  require_same(*profile, *in_pieces);
  require_same(*profile, decode_pprof(encode_pprof(*profile)).value());
  check_as_torn_journal(*profile);
  check_merged_with_itself(*profile);
  check_made_smaller(*profile);
}

}  // namespace wick::test
