// The configuration's text, and each of its words as a duration, a size and a list of CPUs.
#include <absl/strings/str_split.h>

#include <cmath>

#include "base/units.h"
#include "daemon/config/config.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {
namespace {

// Formatting keeps three digits, or two units such as 1d1h.
bool is_near(double printed, double exact) { return std::abs(printed - exact) <= exact * 0.025; }

void check_units(std::string_view word) {
  if (const auto cpus = parse_cpus(word))
    WICK_REQUIRE(parse_cpus(format_cpus(*cpus)).value_or(CpuSet()) == *cpus);
  if (const auto duration = parse_duration(word)) {
    WICK_REQUIRE(duration->count() >= 0);
    const auto again = parse_duration(format_duration(*duration));
    // Rounding may carry the very largest over the limit.
    WICK_REQUIRE(again ? is_near(again->count(), duration->count()) : is_near(duration->count(), 0x1p63));
  }
  if (const auto size = parse_size(word)) {
    const auto again = parse_size(format_size(*size));
    WICK_REQUIRE(again ? is_near(*again, *size) : is_near(*size, 0x1p64));
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const absl::string_view text(input.data(), input.size());
  for (const absl::string_view word : absl::StrSplit(text, absl::ByAnyChar(":#\n"))) {
    check_units({word.data(), word.size()});
  }
  const Result<Config> config = parse_config(input, "fuzz.yaml");
  if (config) {
    WICK_REQUIRE(check_reloadable(*config, *config));
  } else {
    WICK_REQUIRE(config.error().message.starts_with("fuzz.yaml"));
    WICK_REQUIRE(config.error().text().find('\x1b') == std::string::npos);
  }
}

}  // namespace wick::test
