#include "analysis/query/time_zone.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <cstdlib>
#include <ctime>

#include "base/text.h"

namespace wick {
namespace {

std::tm local_fields(absl::Time time) {
  const std::time_t second = absl::ToTimeT(time);
  std::tm fields{};
  ::tzset();
  ::localtime_r(&second, &fields);
  return fields;
}

bool is_utc(const std::string& name) {
  const std::string upper = absl::AsciiStrToUpper(name);
  return upper == "Z" || upper == "UTC" || upper == "GMT";
}

// The C library takes a name that it cannot find for UTC.
Result<> check_local_zone() {
  static const RE2 posix_rule(R"(:?(<[^>]+>|[A-Za-z]{3,})[+-]?\d.*)");
  const char* const variable = std::getenv("TZ");
  std::string name = variable == nullptr ? "" : variable;
  if (name.starts_with(':')) name.erase(0, 1);
  absl::TimeZone zone;
  if (name.empty() || is_utc(name) || RE2::FullMatch(name, posix_rule) || absl::LoadTimeZone(name, &zone))
    return {};
  return fail("TZ is " + quote(name) + ", which is not a time zone on this host",
              "correct TZ or install tzdata, or give the time an offset such as +02:00");
}

}  // namespace

Result<TimeZone> TimeZone::named(const std::string& name) {
  static const RE2 offset(R"(([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)");
  TimeZone zone;
  std::string sign;
  int hours = 0;
  std::string minutes;
  if (is_utc(name)) {
    zone.other_ = absl::UTCTimeZone();
  } else if (RE2::FullMatch(name, offset, &sign, &hours, &minutes)) {
    zone.other_ = absl::FixedTimeZone((sign == "-" ? -60 : 60) * (60 * hours + std::stoi("0" + minutes)));
  } else if (name.find_first_of("/+-") == std::string::npos) {
    WICK_CHECK(check_local_zone());
    zone.abbreviation_ = absl::AsciiStrToUpper(name);
  } else if (!absl::LoadTimeZone(name, &zone.other_.emplace())) {
    return fail(quote(name) + " is not a time zone", "write it as UTC, +02:00 or Europe/Berlin");
  }
  return zone;
}

absl::Duration TimeZone::offset_at(absl::Time time) const {
  return absl::Seconds(other_ ? other_->At(time).offset : local_fields(time).tm_gmtoff);
}

absl::CivilSecond TimeZone::clock_at(absl::Time time) const {
  return absl::ToCivilSecond(time + offset_at(time), absl::UTCTimeZone());
}

// No zone changes its offset twice in two days.
std::vector<absl::Time> TimeZone::times_of(absl::CivilSecond clock) const {
  const absl::Time as_utc = absl::FromCivil(clock, absl::UTCTimeZone());
  std::vector<absl::Time> times;
  for (const int hours : {-24, 24}) {
    const absl::Time time = as_utc - offset_at(as_utc + absl::Hours(hours));
    if (clock_at(time) != clock || (!times.empty() && times[0] == time)) continue;
    if (abbreviation_.empty() || abbreviation_ == absl::AsciiStrToUpper(local_fields(time).tm_zone))
      times.push_back(time);
  }
  return times;
}

absl::Time TimeZone::reaches(absl::CivilSecond clock) const {
  const absl::Time as_utc = absl::FromCivil(clock, absl::UTCTimeZone());
  const absl::Time before = as_utc - offset_at(as_utc - absl::Hours(24));
  const absl::Time after = as_utc - offset_at(as_utc + absl::Hours(24));
  return clock_at(before) != clock && clock_at(after) == clock ? after : before;
}

std::string TimeZone::format(absl::Time time, int decimals) const {
  const auto offset = static_cast<int>(absl::ToInt64Seconds(offset_at(time)));
  return absl::FormatTime(fmt::format("%Y-%m-%d%ET%H:%M:%E{}S%Ez", decimals), time,
                          absl::FixedTimeZone(offset));
}

}  // namespace wick
