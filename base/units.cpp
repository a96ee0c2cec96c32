#include "base/units.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"

namespace wick {
namespace {

using Wide = __uint128_t;

struct Unit {
  uint64_t scale;
  std::array<std::string_view, 5> names;  // The first is the one that is printed.
};

constexpr uint64_t kSecond = 1'000'000'000;
constexpr uint64_t kMinute = 60 * kSecond;
constexpr uint64_t kHour = 60 * kMinute;
constexpr uint64_t kDay = 24 * kHour;

constexpr auto kTimeUnits = std::to_array<Unit>({
    {1, {"ns"}},
    {1'000, {"us", "µs"}},
    {1'000'000, {"ms"}},
    {kSecond, {"s", "sec", "secs", "second", "seconds"}},
    {kMinute, {"m", "min", "mins", "minute", "minutes"}},
    {kHour, {"h", "hour", "hours"}},
    {kDay, {"d", "day", "days"}},
    {7 * kDay, {"w", "week", "weeks"}},
});
constexpr std::string_view kSizePrefixes = "KMGTPE";

// digits / divisor.
struct Decimal {
  uint64_t digits = 0;
  uint64_t divisor = 1;

  [[nodiscard]] Wide times(uint64_t scale) const { return Wide{digits} * scale / divisor; }
};

bool is_unit(unsigned char c) { return absl::ascii_isalpha(c) || !absl::ascii_isascii(c); }

std::string_view take_while(std::string_view& text, bool (*wanted)(unsigned char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, wanted));
  text.remove_prefix(taken.size());
  return taken;
}

// Takes a number and the spaces around it. Empty if there is none, or its digits do not fit in 64 bits.
std::optional<Decimal> take_number(std::string_view& text) {
  take_while(text, absl::ascii_isblank);
  std::string digits(take_while(text, absl::ascii_isdigit));
  Decimal number;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    for (const char digit : take_while(text, absl::ascii_isdigit).substr(0, 12)) {
      digits += digit;
      number.divisor *= 10;
    }
  }
  take_while(text, absl::ascii_isblank);
  return absl::SimpleAtoi(digits, &number.digits) ? std::optional(number) : std::nullopt;
}

std::string_view take_unit(std::string_view& text) {
  const std::string_view unit = take_while(text, is_unit);
  take_while(text, absl::ascii_isblank);
  return unit;
}

std::optional<uint64_t> time_scale(std::string_view name) {
  for (const Unit& unit : kTimeUnits) {
    if (!name.empty() && std::ranges::count(unit.names, name) != 0) return unit.scale;
  }
  return std::nullopt;
}

// `name` is in upper case.
std::optional<uint64_t> size_scale(std::string_view name) {
  if (name.empty() || name == "B") return 1;
  const size_t prefix = kSizePrefixes.find(name.front());
  name.remove_prefix(1);
  if (prefix == std::string_view::npos || (name != "B" && name != "IB")) return std::nullopt;
  uint64_t scale = 1;
  for (size_t i = 0; i <= prefix; ++i) scale *= name == "B" ? 1000 : 1024;
  return scale;
}

std::string three_digits(double value) {
  return fmt::format(fmt::runtime(value < 999.5 ? "{:.3g}" : "{:.0f}"), value);
}

std::string format_nanoseconds(uint64_t count) {
  if (count == 0) return "0s";
  if (count < kMinute - kSecond / 20) {
    auto value = static_cast<double>(count);
    size_t unit = 0;
    for (; value >= 999.5; ++unit) value /= 1000;
    return three_digits(value) + std::string(kTimeUnits[unit].names[0]);
  }
  for (size_t unit = 4;; ++unit) {
    const Unit& large = kTimeUnits[unit];
    const Unit& small = kTimeUnits[unit - 1];
    const uint64_t rounded = (count + small.scale / 2) / small.scale * small.scale;
    if (large.scale != kDay && rounded >= kTimeUnits[unit + 1].scale) continue;
    const uint64_t rest = rounded % large.scale / small.scale;
    const std::string text = fmt::format("{}{}", rounded / large.scale, large.names[0]);
    return rest == 0 ? text : fmt::format("{}{}{}", text, rest, small.names[0]);
  }
}

}  // namespace

Result<std::chrono::nanoseconds> parse_duration(std::string_view text) {
  const auto malformed = [text] {
    return fail(quote(text) + " is not a duration", "write it like 500ms, 1.5s, 5m, 1h30m or 30d");
  };
  Wide total = 0;
  std::string_view rest = text;
  for (bool first = true; first || !rest.empty(); first = false) {
    const std::optional<Decimal> number = take_number(rest);
    if (!number) return malformed();
    if (rest.empty()) {
      if (first && number->digits == 0) break;
      return fail(quote(text) + " ends without a unit", "add one of ns, us, ms, s, m, h, d and w");
    }
    const std::optional<uint64_t> scale = time_scale(take_unit(rest));
    if (!scale) return malformed();
    total += number->times(*scale);
    if (total > INT64_MAX) return fail(quote(text) + " is too long", "stay under 292 years");
  }
  return std::chrono::nanoseconds(static_cast<int64_t>(total));
}

Result<uint64_t> parse_size(std::string_view text) {
  std::string_view rest = text;
  const std::optional<Decimal> number = take_number(rest);
  std::string unit(take_unit(rest));
  absl::AsciiStrToUpper(&unit);
  if (number && unit.size() == 1 && kSizePrefixes.find(unit) != std::string_view::npos) {
    return fail(quote(text) + " is ambiguous",
                fmt::format("write {0}B for powers of 1000, or {0}iB for powers of 1024", unit));
  }
  const std::optional<uint64_t> scale = size_scale(unit);
  if (!number || !scale || !rest.empty() || (*scale == 1 && number->divisor != 1)) {
    return fail(quote(text) + " is not a size", "write it like 4096, 500MB, 256MiB or 1.5GiB");
  }
  const Wide bytes = number->times(*scale);
  if (bytes > UINT64_MAX) return fail(quote(text) + " is too large", "stay under 16EiB");
  return static_cast<uint64_t>(bytes);
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  size_t prefix = 0;
  for (; value >= 1023.5; ++prefix) value /= 1024;
  return fmt::format("{} {}iB", three_digits(value), kSizePrefixes[prefix]);
}

std::string format_duration(std::chrono::nanoseconds duration) {
  const auto count = static_cast<uint64_t>(duration.count());
  return duration.count() < 0 ? "-" + format_nanoseconds(-count) : format_nanoseconds(count);
}

}  // namespace wick
