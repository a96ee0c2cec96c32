#include "profile/stored_profile.h"

#include <absl/time/time.h>
#include <fmt/core.h>

namespace wick {
namespace {

constexpr int64_t nanoseconds_per_second = 1'000'000'000;

}  // namespace

std::string profile_name(WallTime start, std::chrono::nanoseconds duration) {
  const absl::Time time = absl::FromUnixNanos(start.time_since_epoch().count());
  return fmt::format("{}-{}.{:09}s{}", absl::FormatTime("%E4Y%m%dT%H%M%E9SZ", time, absl::UTCTimeZone()),
                     duration.count() / nanoseconds_per_second, duration.count() % nanoseconds_per_second,
                     profile_suffix);
}

std::optional<StoredProfile> parse_profile_name(std::string_view name) {
  const size_t dash = name.find('-');
  if (dash == std::string_view::npos || !name.ends_with(profile_suffix)) return std::nullopt;
  std::string_view length = name.substr(dash + 1);
  length.remove_suffix(profile_suffix.size());

  absl::Time time;
  absl::Duration duration;
  if (!absl::ParseTime("%E4Y%m%dT%H%M%E*SZ", std::string(name.substr(0, dash)), &time, nullptr) ||
      !absl::ParseDuration(std::string(length), &duration)) {
    return std::nullopt;
  }
  StoredProfile profile{.name = std::string(name),
                        .start = WallTime(std::chrono::nanoseconds(absl::ToUnixNanos(time))),
                        .duration = absl::ToChronoNanoseconds(duration)};
  const bool in_range = profile.start >= WallTime() && profile.duration.count() >= 0 &&
                        profile.duration <= WallTime::max() - profile.start;
  if (!in_range || profile_name(profile.start, profile.duration) != name) return std::nullopt;
  return profile;
}

}  // namespace wick
