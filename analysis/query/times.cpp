#include "analysis/query/times.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "analysis/query/time_zone.h"
#include "analysis/query/written_time.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/store/stored_profile.h"

namespace wick {
namespace {

constexpr size_t kMostBytes = 4096;  // A path's.

absl::Time to_absl(WallTime time) { return absl::FromUnixNanos(time.time_since_epoch().count()); }

// `count` of Grafana's days, weeks, months or years later. A month that is too short stops at its last day.
absl::CivilSecond add_days(absl::CivilSecond clock, int64_t count, char unit) {
  if (unit == 'd' || unit == 'w') return clock + count * (unit == 'w' ? 7 : 1) * 86400;
  const absl::CivilMonth month = absl::CivilMonth(clock) + count * (unit == 'y' ? 12 : 1);
  const absl::CivilDay day =
      std::min(absl::CivilDay(month) + (clock.day() - 1), absl::CivilDay(month + 1) - 1);
  return absl::CivilSecond(day) + (clock - absl::CivilSecond(absl::CivilDay(clock)));
}

absl::CivilDay first_day(absl::CivilDay day, char unit) {
  if (unit == 'w') return absl::PrevWeekday(day + 1, absl::Weekday::monday);
  if (unit == 'M') return absl::CivilMonth(day);
  return unit == 'y' ? absl::CivilYear(day) : day;
}

std::optional<StoredProfile> stored_file(std::string_view path) {
  const std::string name(path.substr(path.rfind('/') + 1));
  return parse_profile_name(std::string(absl::StripAsciiWhitespace(name)));
}

class TimeParser {
 public:
  TimeParser(std::string_view text, WallTime now, bool is_end, std::optional<WallTime> since)
      : text_(absl::StripAsciiWhitespace({text.data(), text.size()})), now_(to_absl(now)), is_end_(is_end) {
    if (since) since_ = to_absl(*since);
  }

  [[nodiscard]] Result<WallTime> parse() const {
    const absl::Time last = to_absl(std::chrono::floor<std::chrono::seconds>(WallTime::max()));
    const absl::Time time = std::clamp(WICK_TRY(any_form()), absl::UnixEpoch(), last);
    return WallTime(std::chrono::nanoseconds(absl::ToUnixNanos(time)));
  }

 private:
  [[nodiscard]] Failure not_a_time() const {
    static const RE2 short_year(R"(^\d\d?[-/.]\d\d?[-/.]\d)");
    return fail(quote(text_) + " is not a time",
                RE2::PartialMatch(text_, short_year)
                    ? "write the year first and with four digits, as in 2026-01-02"
                    : "write it as 10m, '10m ago', 14:03, yesterday, 2026-01-02T15:04:05Z or @1767366245");
  }

  [[nodiscard]] Result<absl::Time> any_form() const {
    static const RE2 grafana(R"((?i:now)((?:\s*[+-]\s*\d{1,6}[smhdwMy])*)(?:/([smhdwMy]))?)");
    if (text_.size() > kMostBytes) return not_a_time();
    if (const std::optional<StoredProfile> file = stored_file(text_))
      return to_absl(is_end_ ? file->end() : file->start);
    if (std::string steps, unit; RE2::FullMatch(text_, grafana, &steps, &unit))
      return as_in_grafana(steps, unit);
    if (const std::optional<absl::Time> time = unix_time()) return *time;
    if (const std::optional<absl::Time> time = from_now()) return *time;
    const std::optional<WrittenTime> written = read_written_time(text_);
    if (!written) return not_a_time();
    const TimeZone zone = WICK_TRY(TimeZone::named(written->zone));
    if (written->month == 0 && !written->days_from_today) return without_day(*written->time_of_day, zone);
    const absl::CivilDay day = WICK_TRY(day_of(*written, absl::CivilDay(zone.clock_at(now_))));
    if (!written->time_of_day && zone.abbreviation().empty()) return zone.reaches(day);
    const absl::Duration time_of_day = written->time_of_day.value_or(absl::ZeroDuration());
    std::vector<absl::Time> times = times_on(day, time_of_day, zone);
    if (times.size() == 2 && since_ >= times[0]) times.erase(times.begin());
    return the_one(times, zone);
  }

  // Without an @, the count of digits tells seconds from their fractions, for the years 2001 to 2286.
  [[nodiscard]] std::optional<absl::Time> unix_time() const {
    static const RE2 seconds(R"(@([\d.]+|\d{4,},\d+)|(\d{10}(?:[.,]\d+)?))");
    static const RE2 finer(R"((\d{10})((?:\d{3}){1,3}))");
    std::string first;
    std::string second;
    if (RE2::FullMatch(text_, finer, &first, &second)) {
      first += '.';
    } else if (!RE2::FullMatch(text_, seconds, &first, &second)) {
      return std::nullopt;
    }
    absl::Duration since_epoch;
    if (!absl::ParseDuration(absl::StrReplaceAll(first + second + "s", {{",", "."}}), &since_epoch))
      return std::nullopt;
    return absl::UnixEpoch() + since_epoch;
  }

  [[nodiscard]] std::optional<absl::Time> from_now() const {
    static const RE2 signed_length(R"((?i:now\s*)?([+-])(.+))");
    static const RE2 age(R"((.+?)(?i:\s+ago)?)");
    // 1,500ms could be 1.5 or 1500 of them.
    static const RE2 thousands(R"(,(\d{3}(\D|$)|\D|$)|(^|\D),)");
    std::string sign;
    std::string length;
    if (!RE2::FullMatch(text_, signed_length, &sign, &length)) RE2::FullMatch(text_, age, &length);
    if (!RE2::PartialMatch(length, thousands)) std::ranges::replace(length, ',', '.');
    const Result<std::chrono::nanoseconds> duration = parse_duration(length);
    if (!duration) return std::nullopt;
    return now_ + absl::FromChrono(sign == "+" ? *duration : -*duration);
  }

  // There, days and longer units follow the calendar, so that now-1d is the same time of day.
  [[nodiscard]] Result<absl::Time> as_in_grafana(const std::string& steps,
                                                 const std::string& rounding) const {
    static const RE2 step(R"(\s*([+-])\s*(\d+)(.))");
    const auto length_of = [](char unit) {
      return unit == 's' ? 1 : unit == 'm' ? 60 : unit == 'h' ? 3600 : 0;
    };
    const bool needs_zone = (steps + rounding).find_first_of("dwMy") != std::string::npos;
    const TimeZone zone = needs_zone ? WICK_TRY(TimeZone::named("")) : TimeZone();
    absl::Time time = now_;
    char sign = 0;
    int64_t count = 0;
    char unit = 0;
    for (re2::StringPiece rest(steps); RE2::Consume(&rest, step, &sign, &count, &unit);) {
      if (sign == '-') count = -count;
      time = length_of(unit) != 0 ? time + absl::Seconds(count * length_of(unit))
                                  : zone.reaches(add_days(zone.clock_at(time), count, unit));
    }
    if (rounding.empty()) return time;
    if (const int length = length_of(rounding[0]); length != 0) {
      const absl::CivilSecond clock = zone.clock_at(time);
      const int64_t past = (60 * clock.minute() + clock.second()) % length;
      return absl::FromUnixSeconds(absl::ToUnixSeconds(time) - past + (is_end_ ? length : 0));
    }
    const absl::CivilDay first = first_day(absl::CivilDay(zone.clock_at(time)), rounding[0]);
    return zone.reaches(add_days(first, is_end_ ? 1 : 0, rounding[0]));
  }

  // A date without a year, as logs have it, is the last such up to tomorrow.
  [[nodiscard]] Result<absl::CivilDay> day_of(const WrittenTime& written, absl::CivilDay today) const {
    if (written.days_from_today) return today + *written.days_from_today;
    absl::CivilDay day(written.year.value_or((today + 1).year()), written.month, written.day);
    if (!written.year && day > today + 1)
      day = absl::CivilDay((today + 1).year() - 1, written.month, written.day);
    if (day.month() != written.month || day.day() != written.day) return not_a_time();
    if (written.weekday && absl::GetWeekday(day) != *written.weekday) {
      return fail(
          fmt::format("{} has the wrong day of the week for {}", quote(text_), absl::FormatCivilTime(day)),
          "correct the date, or leave the day of the week out");
    }
    return day;
  }

  static std::vector<absl::Time> times_on(absl::CivilDay day, absl::Duration time_of_day,
                                          const TimeZone& zone) {
    std::vector<absl::Time> times = zone.times_of(absl::CivilSecond(day) + absl::ToInt64Seconds(time_of_day));
    for (absl::Time& time : times) time += time_of_day % absl::Seconds(1);
    return times;
  }

  [[nodiscard]] Result<absl::Time> without_day(absl::Duration time_of_day, const TimeZone& zone) const {
    const absl::Time anchor = since_.value_or(now_);
    const auto is_wrong_side = [&](absl::Time time) { return since_ ? time <= anchor : time > anchor; };
    const absl::CivilDay day(zone.clock_at(anchor));
    std::vector<absl::Time> times = times_on(day, time_of_day, zone);
    // One that this day skipped does not stand for another day's.
    if (times.empty() &&
        !is_wrong_side(zone.reaches(absl::CivilSecond(day) + absl::ToInt64Seconds(time_of_day))))
      return the_one(times, zone);
    std::erase_if(times, is_wrong_side);
    return the_one(times.empty() ? times_on(day + (since_ ? 1 : -1), time_of_day, zone) : times, zone);
  }

  [[nodiscard]] Result<absl::Time> the_one(const std::vector<absl::Time>& times, const TimeZone& zone) const {
    if (times.size() == 1) return times[0];
    if (times.size() == 2) {
      const int decimals = decimals_of(absl::ToChronoTime(times[0]));
      return fail(quote(text_) + " is ambiguous: it occurred twice when the clocks were set back",
                  fmt::format("write {} for the first time or {} for the second",
                              zone.format(times[0], decimals), zone.format(times[1], decimals)));
    }
    if (zone.abbreviation().empty()) {
      return fail(quote(text_) + " does not exist: it was skipped when the clocks were set forward",
                  "give a time before or after the change, or add an offset such as +01:00");
    }
    return fail(fmt::format("{} is not a time here: this host's time zone is not {} on that date",
                            quote(text_), zone.abbreviation()),
                "write the zone as UTC, +02:00 or Europe/Berlin");
  }

  std::string text_;
  absl::Time now_;
  bool is_end_;
  std::optional<absl::Time> since_;
};

}  // namespace

Result<WallTime> parse_time(std::string_view text, WallTime now) {
  return TimeParser(text, now, false, std::nullopt).parse();
}

Result<WallTime> parse_end_time(std::string_view text, WallTime now, std::optional<WallTime> since) {
  return TimeParser(text, now, true, since).parse();
}

bool names_fraction(std::string_view text, WallTime now) {
  if (text.empty() || stored_file(text)) return false;
  return decimals_of(parse_time(text, second_of(now)).value_or(WallTime())) != 0;
}

std::string format_time(WallTime time, int decimals) { return TimeZone().format(to_absl(time), decimals); }

std::string format_unix_time(WallTime time) {
  const int decimals = decimals_of(time);
  const std::string fraction = fmt::format(".{:09}", (time - second_of(time)).count());
  return std::to_string(number_of(second_of(time))) + fraction.substr(0, decimals == 0 ? 0 : decimals + 1);
}

int decimals_of(WallTime time) {
  int decimals = 9;
  for (int64_t rest = time.time_since_epoch().count(); decimals > 0 && rest % 1000 == 0; rest /= 1000)
    decimals -= 3;
  return decimals;
}

}  // namespace wick
