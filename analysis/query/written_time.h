// A date, a time of day or both, taken apart as they were written. It knows no present and no zone's rules.
#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

namespace wick {

struct WrittenTime {
  std::optional<int> days_from_today;  // "yesterday" is -1.
  std::optional<int> year;
  int month = 0;  // 0 without a date.
  int day = 0;
  std::optional<absl::Weekday> weekday;
  std::optional<absl::Duration> time_of_day;
  std::string zone;
};

// The parts may come in any order, each once. A year has four digits, and is first in a date of numbers
// alone, since the other orders differ by country. Whether the month has such a day is left to the caller.
std::optional<WrittenTime> read_written_time(const std::string& text);

}  // namespace wick
