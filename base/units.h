// Durations, sizes and other numbers as people write them. Parsing is exact; formatting rounds.
#pragma once

#include <charconv>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

// "10ms", "1.5s", "1h30m", "30d", "2 weeks". Never negative, and only 0 may go without a unit.
Result<std::chrono::nanoseconds> parse_duration(std::string_view text);

// "4096", "500MB" (10^6 bytes each), "1.5GiB" (2^30 each). "8G" could be either, and is an error.
Result<uint64_t> parse_size(std::string_view text);

// Three digits or so: "512 B", "1.5 KiB", "8 GiB".
std::string format_size(uint64_t bytes);

// Three digits below a minute, else the two largest units: "250us", "1.5s", "1h30m", "30d".
// A negative duration gets a minus sign.
std::string format_duration(std::chrono::nanoseconds duration);

// "1 profile", "2 profiles".
std::string counted(std::integral auto count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

// Takes a number from the start of `text`. False if there is none, or it does not fit.
bool consume_number(std::string_view& text, std::integral auto& number, int base = 10) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  text = {end, text.end()};
  return error == std::errc();
}

}  // namespace wick
