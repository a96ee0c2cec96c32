// Where in time the rows of a filtered profile are drawn. Whatever a file says, that is never empty and far
// from the ends of a WallTime. It lies within the profile, except that a stall may begin earlier: one that
// was still short when a window ended is stored wholly in the next.
#pragma once

#include <algorithm>
#include <optional>

#include "analysis/query/range_cut.h"
#include "profile/profile.h"

namespace wick {

constexpr int64_t nanoseconds_of(WallTime time) { return time.time_since_epoch().count(); }
constexpr WallTime moment_of(int64_t nanoseconds) { return WallTime(std::chrono::nanoseconds(nanoseconds)); }

class RowTimes {
 public:
  // `range` is the one that the profile was cut to.
  RowTimes(const Profile& profile, const TimeRange& range) : range_(range), stalls_(profile) {
    constexpr WallTime kLatest = unix_second(4'500'000'000);
    if (profile.start <= WallTime() || profile.start >= kLatest) return;
    // A profile of which only some rows reach back into the range starts at the range's end.
    const WallTime start = profile.start == range.last() ? profile.start - kLeast : profile.start;
    own_ = {start, start + std::clamp(profile.duration, kLeast, kLatest - start)};
    TimeSpan whole = own_;
    for (const Sample& row : profile.samples) {
      if (stalls_.has(row)) whole.first = std::min(whole.first, of(row).first);
    }
    whole_ = whole;
  }

  // Of the profile and all its rows. Nothing if it has no time.
  [[nodiscard]] const std::optional<TimeSpan>& whole() const { return whole_; }

  [[nodiscard]] const StallRows& stalls() const { return stalls_; }

  // The profile must have a time.
  [[nodiscard]] TimeSpan of(const Sample& row) const {
    if (!row.has_time()) return own_;
    const bool is_stall = stalls_.has(row);
    const TimeSpan stretch = is_stall ? range_.part_of(row.stretch()) : row.stretch();
    const WallTime first = std::clamp(stretch.first, is_stall ? WallTime() : own_.first, own_.last - kLeast);
    return {first, std::clamp(stretch.last, first + kLeast, own_.last)};
  }

 private:
  static constexpr std::chrono::nanoseconds kLeast{1};

  TimeRange range_;
  StallRows stalls_;
  TimeSpan own_{{}, WallTime(kLeast)};
  std::optional<TimeSpan> whole_;
};

}  // namespace wick
