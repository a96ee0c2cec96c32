// A time as people type it, in a zone that has summer time.
#include <cstdlib>

#include "analysis/query/times.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {

void fuzz(std::string_view input) {
  ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  constexpr WallTime kNow(std::chrono::seconds(1761441300));  // In the hour that came twice.
  for (const Result<WallTime>& time : {parse_time(input, kNow), parse_end_time(input, kNow, kNow)}) {
    if (time) {
      WICK_REQUIRE(*time >= WallTime());
      WICK_REQUIRE(parse_time(format_time(*time), kNow) ==
                   WallTime(std::chrono::floor<std::chrono::seconds>(*time)));
      WICK_REQUIRE(parse_time(format_time(*time, decimals_of(*time)), kNow) == *time);
      WICK_REQUIRE(parse_time("@" + format_unix_time(*time), kNow) == *time);
      // `kNow` is a whole second, so a fraction can only come from the text.
      if (names_fraction(input, kNow)) WICK_REQUIRE(decimals_of(parse_time(input, kNow).value()) != 0);
    } else {
      WICK_REQUIRE(!time.error().fix.empty());
      WICK_REQUIRE(time.error().text().find('\x1b') == std::string::npos);
    }
  }
}

}  // namespace wick::test
