#include "cli/times.h"

#include <gmock/gmock.h>

#include "cli/query_arguments.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

constexpr WallTime now(1767355200s);  // 2026-01-02T12:00:00Z, and 14:00 in the zone below.

std::string utc(std::string_view text, std::optional<WallTime> after = std::nullopt) {
  const Result<WallTime> time = parse_time(text, now, absl::FixedTimeZone(2 * 3600), after);
  if (!time) return "error";
  return absl::FormatTime("%Y-%m-%d %H:%M:%E*S", absl::FromChrono(*time), absl::UTCTimeZone());
}

TEST(ParseTime, ADurationCountsBackFromNow) {
  EXPECT_EQ(utc("now"), "2026-01-02 12:00:00");
  EXPECT_EQ(utc("10m"), "2026-01-02 11:50:00");
  EXPECT_EQ(utc("1h30m ago"), "2026-01-02 10:30:00");
  EXPECT_EQ(utc("2d"), "2025-12-31 12:00:00");
}

TEST(ParseTime, DaysAndDatesAreLocalUnlessTheyHaveAnOffset) {
  EXPECT_EQ(utc("today"), "2026-01-01 22:00:00");
  EXPECT_EQ(utc("yesterday"), "2025-12-31 22:00:00");
  EXPECT_EQ(utc("yesterday 14:03:09"), "2026-01-01 12:03:09");
  EXPECT_EQ(utc("2025-06-01"), "2025-05-31 22:00:00");
  EXPECT_EQ(utc("2025-06-01 08:30"), "2025-06-01 06:30:00");
  EXPECT_EQ(utc("2025-06-01T08:30:00.25Z"), "2025-06-01 08:30:00.25");
  EXPECT_EQ(utc("2025-06-01T08:30:00-05:00"), "2025-06-01 13:30:00");
  EXPECT_EQ(utc("@1767355200.5"), "2026-01-02 12:00:00.5");
}

TEST(ParseTime, ATimeOfDayIsTheLastOneOrTheFirstAfterTheStart) {
  EXPECT_EQ(utc("13:59"), "2026-01-02 11:59:00");
  EXPECT_EQ(utc("14:03"), "2026-01-01 12:03:00");
  EXPECT_EQ(utc("14:03", now - 5min), "2026-01-02 12:03:00");
  EXPECT_EQ(utc("01:00", now - 15h), "2026-01-01 23:00:00");
}

TEST(ParseTime, StopsAtTheYearsThatAProfileCanHold) {
  EXPECT_EQ(utc("30000d"), "1970-01-01 00:00:00");
  EXPECT_EQ(utc("9999-01-01"), "2262-04-11 23:47:16");
}

TEST(ParseTime, RefusesWhatIsNoTime) {
  for (const char* const text :
       {"", "10", "-5m", "25:00", "2025-02-30", "@", "@1e9", "soon", "infinite-past", "todays"}) {
    EXPECT_EQ(utc(text), "error") << text;
  }
}

TEST(ParseQuery, OnlyTheDaemonGetsADefaultRange) {
  EXPECT_FALSE(parse_query({}, false, now)->range.is_bounded());
  EXPECT_EQ(parse_query({}, true, now)->range.first(), now - 5min);
  EXPECT_EQ(parse_query({}, true, now)->range.last(), WallTime::max());
  EXPECT_EQ(parse_query({.until = "1h"}, true, now)->range.first(), now - 65min);
}

TEST(ParseQuery, WidensTheRangeToWholeSeconds) {
  const TimeRange range = parse_query({.since = "2500ms", .until = "1500ms"}, false, now)->range;
  EXPECT_EQ(range.first(), now - 3s);
  EXPECT_EQ(range.last(), now - 1s);
}

}  // namespace
}  // namespace wick::test
