// Where in time the rows of a profile are drawn. Whatever a file says, that is never empty and lies within
// the profile, far from the ends of a WallTime.
#pragma once

#include <algorithm>
#include <optional>

#include "profile/profile.h"

namespace wick {

constexpr int64_t nanoseconds_of(WallTime time) { return time.time_since_epoch().count(); }
constexpr WallTime moment_of(int64_t nanoseconds) { return WallTime(std::chrono::nanoseconds(nanoseconds)); }

class RowTimes {
 public:
  explicit RowTimes(const Profile& profile) {
    constexpr WallTime kLatest = unix_second(4'500'000'000);
    if (profile.start <= WallTime() || profile.start >= kLatest) return;
    whole_ = {profile.start, profile.start + std::clamp(profile.duration, kLeast, kLatest - profile.start)};
  }

  // Nothing if the profile has no time.
  [[nodiscard]] const std::optional<TimeSpan>& whole() const { return whole_; }

  // The profile must have a time.
  [[nodiscard]] TimeSpan of(const Sample& row) const {
    const TimeSpan whole = whole_.value_or(TimeSpan{{}, WallTime(kLeast)});
    if (!row.has_time()) return whole;
    const TimeSpan stretch = row.stretch();
    const WallTime first = std::clamp(stretch.first, whole.first, whole.last - kLeast);
    return {first, std::clamp(stretch.last, first + kLeast, whole.last)};
  }

 private:
  static constexpr std::chrono::nanoseconds kLeast{1};

  std::optional<TimeSpan> whole_;
};

}  // namespace wick
