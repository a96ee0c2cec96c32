#include "cli/times.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace wick {
namespace {

absl::Time to_absl(WallTime time) { return absl::FromUnixNanos(time.time_since_epoch().count()); }

std::optional<absl::Time> parse_as(std::initializer_list<const char*> formats, const std::string& text,
                                   absl::TimeZone zone) {
  // absl takes "infinite-future" and "infinite-past" for any format.
  if (text.empty() || !absl::ascii_isdigit(text[0])) return std::nullopt;
  for (const char* const format : formats) {
    absl::Time time;
    if (absl::ParseTime(format, text, zone, &time, nullptr)) return time;
  }
  return std::nullopt;
}

std::optional<absl::Time> on_day(absl::CivilDay day, absl::string_view clock, absl::TimeZone zone) {
  if (clock.empty()) return absl::FromCivil(day, zone);
  return parse_as({"%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%E*S"},
                  absl::FormatCivilTime(day) + " " + std::string(clock), zone);
}

std::optional<absl::Time> parse_time_of_day(const std::string& text, absl::Time now, absl::TimeZone zone,
                                            std::optional<WallTime> after) {
  const absl::Time anchor = after ? to_absl(*after) : now;
  const absl::CivilDay day = absl::ToCivilDay(anchor, zone);
  const std::optional<absl::Time> time = on_day(day, text, zone);
  if (!time) return std::nullopt;
  if (after) return *time > anchor ? time : on_day(day + 1, text, zone);
  return *time <= anchor ? time : on_day(day - 1, text, zone);
}

std::optional<absl::Time> parse_any(const std::string& text, absl::Time now, absl::TimeZone zone,
                                    std::optional<WallTime> after) {
  absl::string_view rest = text;
  if (text.empty()) return std::nullopt;
  if (text == "now") return now;
  if (absl::ConsumePrefix(&rest, "today")) return on_day(absl::ToCivilDay(now, zone), rest, zone);
  if (absl::ConsumePrefix(&rest, "yesterday")) return on_day(absl::ToCivilDay(now, zone) - 1, rest, zone);
  if (absl::ConsumePrefix(&rest, "@")) {
    absl::Duration since_epoch;
    const bool is_number = rest.find_first_not_of("0123456789.") == absl::string_view::npos;
    if (!is_number || !absl::ParseDuration(std::string(rest) + "s", &since_epoch)) return std::nullopt;
    return absl::UnixEpoch() + since_epoch;
  }
  if (const auto age = parse_duration(std::string(absl::StripSuffix(rest, " ago")))) {
    return now - absl::FromChrono(*age);
  }
  if (const auto time = parse_time_of_day(text, now, zone, after)) return time;
  return parse_as({"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
                   "%Y-%m-%d%ET%H:%M", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M", "%Y-%m-%d"},
                  text, zone);
}

}  // namespace

Result<WallTime> parse_time(std::string_view text, WallTime now, absl::TimeZone zone,
                            std::optional<WallTime> after) {
  const std::optional<absl::Time> time = parse_any(std::string(text), to_absl(now), zone, after);
  if (!time) {
    return fail(quote(text) + " is not a time",
                "write it as 10m, '10m ago', 14:03, yesterday, 2026-01-02T15:04:05Z or @1767366245");
  }
  const absl::Time last = to_absl(std::chrono::floor<std::chrono::seconds>(WallTime::max()));
  return WallTime(std::chrono::nanoseconds(absl::ToUnixNanos(std::clamp(*time, absl::UnixEpoch(), last))));
}

std::string format_time(WallTime time) {
  return absl::FormatTime(absl::RFC3339_sec, to_absl(time), absl::LocalTimeZone());
}

}  // namespace wick
