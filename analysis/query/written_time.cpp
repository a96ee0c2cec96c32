#include "analysis/query/written_time.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

namespace wick {
namespace {

constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});
constexpr auto kWeekdays = std::to_array<std::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

// By its first three letters or more.
std::optional<int> index_in(std::span<const std::string_view> names, const std::string& word) {
  const std::string lower = absl::AsciiStrToLower(word);
  const auto found =
      std::ranges::find_if(names, [&](std::string_view name) { return name.starts_with(lower); });
  if (word.size() < 3 || found == names.end()) return std::nullopt;
  return static_cast<int>(found - names.begin());
}

class Reader {
 public:
  explicit Reader(const std::string& text) : rest_(text) {}

  std::optional<WrittenTime> read() {
    static const RE2 spaces(R"([\s,]*)");
    while (RE2::Consume(&rest_, spaces) && !rest_.empty()) {
      const re2::StringPiece here = rest_;
      const auto takes = [&](bool (Reader::*part)()) { return rest_ = here, (this->*part)(); };
      if (!std::ranges::any_of(std::array{&Reader::date, &Reader::named_date, &Reader::day_word,
                                          &Reader::weekday, &Reader::clock, &Reader::year, &Reader::zone},
                               takes))
        return std::nullopt;
    }
    if (time_.month == 0 && (time_.year || time_.weekday || !(time_.days_from_today || time_.time_of_day)))
      return std::nullopt;
    return time_;
  }

 private:
  [[nodiscard]] bool has_day() const { return time_.month != 0 || time_.days_from_today; }

  // 2026-01-02, 2026/01/02 or 20260102, up to the time that follows it.
  bool date() {
    static const RE2 spaced(R"(([1-9]\d{3})[-/](\d\d?)[-/](\d\d?)([Tt]|\b))");
    static const RE2 compact(R"(([1-9]\d{3})(\d\d)(\d\d)([Tt]|\b))");
    int year = 0;
    int month = 0;
    int day = 0;
    if (has_day() || time_.year ||
        !(RE2::Consume(&rest_, spaced, &year, &month, &day) ||
          RE2::Consume(&rest_, compact, &year, &month, &day)) ||
        month == 0)
      return false;
    time_.year = year;
    time_.month = month;
    time_.day = day;
    return true;
  }

  // "Jan 2" or "2 Jan".
  bool named_date() {
    static const RE2 month_first(R"(([A-Za-z]+)\s+(\d\d?)(?:[\s,]|$))");
    static const RE2 day_first(R"((\d\d?)\s+([A-Za-z]+))");
    std::string word;
    int day = 0;
    if (has_day() ||
        !(RE2::Consume(&rest_, month_first, &word, &day) || RE2::Consume(&rest_, day_first, &day, &word)))
      return false;
    const std::optional<int> month = index_in(kMonths, word);
    if (!month) return false;
    time_.month = *month + 1;
    time_.day = day;
    return true;
  }

  bool day_word() {
    static const RE2 words("(?i)(yesterday)|today|(tomorrow)");
    std::string before;
    std::string after;
    if (has_day() || !RE2::Consume(&rest_, words, &before, &after)) return false;
    if (!rest_.empty() && absl::ascii_isalpha(rest_[0])) return false;
    time_.days_from_today = int{!after.empty()} - int{!before.empty()};
    return true;
  }

  bool weekday() {
    static const RE2 letters("([A-Za-z]+)");
    std::string word;
    if (time_.weekday || !RE2::Consume(&rest_, letters, &word)) return false;
    const std::optional<int> index = index_in(kWeekdays, word);
    if (index) time_.weekday = static_cast<absl::Weekday>(*index);
    return index.has_value();
  }

  // 14:03, 14:03:30.25, 2:03 PM, 2pm, and after a date 140330.
  bool clock() {
    static const RE2 spaced(R"((?i)(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:[.,](\d+))?)?)?(?:\s*([ap])m\b)?)");
    static const RE2 compact(R"((\d\d)(\d\d)(\d\d)?(?:[.,](\d+))?)");
    std::string minute;
    std::string second;
    std::string fraction;
    std::string half;
    int hour = 0;
    if (time_.time_of_day) return false;
    const bool follows_t = time_.year && absl::ascii_tolower(*(rest_.data() - 1)) == 't';
    if (!(follows_t && RE2::Consume(&rest_, compact, &hour, &minute, &second, &fraction)) &&
        !RE2::Consume(&rest_, spaced, &hour, &minute, &second, &fraction, &half))
      return false;
    const auto number = [](const std::string& digits) { return std::stoi("0" + digits); };
    if (half.empty() ? minute.empty() || hour > 23 : hour < 1 || hour > 12) return false;
    if (number(minute) > 59 || number(second) > 60 || (second.empty() && !fraction.empty())) return false;
    if (!rest_.empty() && absl::ascii_isdigit(rest_[0])) return false;
    if (!half.empty()) hour = hour % 12 + (absl::ascii_tolower(half[0]) == 'p' ? 12 : 0);
    fraction.resize(9, '0');
    time_.time_of_day = absl::Hours(hour) + absl::Minutes(number(minute)) + absl::Seconds(number(second)) +
                        absl::Nanoseconds(number(fraction));
    return true;
  }

  bool year() {
    static const RE2 digits(R"(([1-9]\d{3})(?:[\s,]|$))");
    int number = 0;
    if (time_.year || !RE2::Consume(&rest_, digits, &number)) return false;
    time_.year = number;
    return true;
  }

  // An offset comes only after a time of day: in "Jan 2 -26" it would be a year.
  bool zone() {
    static const RE2 offset(R"(([+-]\d\d(?::?\d\d)?)\b)");
    static const RE2 name(R"(([A-Za-z]+(?:/[\w+-]+)+|[A-Za-z]{3,5}|[Zz])(?:[\s,]|$))");
    return time_.zone.empty() && (has_day() || time_.time_of_day) &&
           ((time_.time_of_day && RE2::Consume(&rest_, offset, &time_.zone)) ||
            RE2::Consume(&rest_, name, &time_.zone));
  }

  re2::StringPiece rest_;
  WrittenTime time_;
};

}  // namespace

std::optional<WrittenTime> read_written_time(const std::string& text) { return Reader(text).read(); }

}  // namespace wick
