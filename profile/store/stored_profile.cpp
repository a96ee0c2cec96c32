#include "profile/store/stored_profile.h"

#include <absl/time/civil_time.h>
#include <fmt/core.h>

#include "base/units.h"

namespace wick {
namespace {

constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

template <typename Number>
bool consume(std::string_view& text, std::string_view prefix, Number& number, int base = 10) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return consume_number(text, number, base);
}

}  // namespace

WallTime modified_at(const struct stat& status) {
  const int64_t seconds =
      std::clamp<int64_t>(status.st_mtim.tv_sec, 0, INT64_MAX / kNanosecondsPerSecond - 1);
  return unix_second(seconds) + std::chrono::nanoseconds(status.st_mtim.tv_nsec);
}

std::string profile_name(WallTime start, std::chrono::nanoseconds duration) {
  return profile_name(StoredProfile{.start = start, .duration = duration});
}

std::string profile_name(const StoredProfile& profile) {
  const auto day = std::chrono::floor<std::chrono::days>(profile.start);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss time(profile.start - day);
  std::string name = fmt::format("{:04}{:02}{:02}T{:02}{:02}{:02}.{:09}Z-{}.{:09}s", int{date.year()},
                                 unsigned{date.month()}, unsigned{date.day()}, time.hours().count(),
                                 time.minutes().count(), time.seconds().count(), time.subseconds().count(),
                                 profile.duration.count() / kNanosecondsPerSecond,
                                 profile.duration.count() % kNanosecondsPerSecond);
  if (profile.merges != 0) {
    name += fmt::format("{}{}s-m{}-{:08x}", kMergedInfix, profile.detail.count(), profile.merges,
                        profile.sources_crc);
  }
  return name += kProfileSuffix;
}

// The numbers are read loosely, since only a name that is written back the same is taken.
std::optional<StoredProfile> parse_profile_name(std::string_view name) {
  std::string_view rest = name;
  uint32_t date = 0;
  uint32_t time = 0;
  uint32_t time_fraction = 0;
  uint64_t seconds = 0;
  uint32_t fraction = 0;
  if (!consume(rest, "", date) || !consume(rest, "T", time) || !consume(rest, ".", time_fraction) ||
      !consume(rest, "Z-", seconds) || !consume(rest, ".", fraction) || !rest.starts_with('s')) {
    return std::nullopt;
  }
  rest.remove_prefix(1);

  const absl::CivilSecond civil(date / 10000, date / 100 % 100, date % 100, time / 10000, time / 100 % 100,
                                time % 100);
  const __int128_t start = __int128_t{civil - absl::CivilSecond()} * kNanosecondsPerSecond + time_fraction;
  const __int128_t duration = __int128_t{seconds} * kNanosecondsPerSecond + fraction;
  if (start < 0 || start + duration > INT64_MAX) return std::nullopt;
  StoredProfile profile{.start = WallTime(std::chrono::nanoseconds(static_cast<int64_t>(start))),
                        .duration = std::chrono::nanoseconds(static_cast<int64_t>(duration))};
  if (uint32_t detail = 0; consume(rest, kMergedInfix, detail) && consume(rest, "s-m", profile.merges) &&
                           consume(rest, "-", profile.sources_crc, 16)) {
    profile.detail = std::chrono::seconds(detail);
  }
  profile.name = profile_name(profile);
  if (profile.name != name) return std::nullopt;
  return profile;
}

}  // namespace wick
