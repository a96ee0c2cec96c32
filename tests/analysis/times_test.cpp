#include "analysis/query/times.h"

#include <absl/time/time.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "analysis/query/query.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr WallTime kNow(1767355200s);         // 2026-01-02T12:00:00Z, and 14:00 in the zone below.
constexpr WallTime kSetBack(1761440400s);     // 2025-10-26T01:00:00Z, when Berlin went from 03:00 to 02:00.
constexpr WallTime kSetForward(1743296400s);  // 2025-03-30T01:00:00Z, when it went from 02:00 to 03:00.
constexpr std::array kBerlins{"Europe/Berlin", "CET-1CEST,M3.5.0,M10.5.0/3"};

class ParseTime : public testing::Test {
 protected:
  ParseTime() {
    if (const char* const zone = std::getenv("TZ")) zone_ = zone;
    set_zone("EET-2");
  }
  ~ParseTime() override { zone_ ? ::setenv("TZ", zone_->c_str(), 1) : ::unsetenv("TZ"); }

  static void set_zone(const char* zone) { ::setenv("TZ", zone, 1); }

 private:
  std::optional<std::string> zone_;
};

std::string utc(const Result<WallTime>& time) {
  if (!time) return "error";
  return absl::FormatTime("%Y-%m-%d %H:%M:%E*S", absl::FromChrono(*time), absl::UTCTimeZone());
}

std::string utc(const char* text, std::optional<WallTime> since = std::nullopt) {
  return utc(since ? parse_end_time(text, kNow, since) : parse_time(text, kNow));
}

std::string refusal(const char* text, WallTime present = kNow) {
  const Result<WallTime> time = parse_time(text, present);
  return time ? "taken" : time.error().text();
}

TEST_F(ParseTime, ADurationCountsBackFromNow) {
  EXPECT_EQ(utc("now"), "2026-01-02 12:00:00");
  EXPECT_EQ(utc("10m"), "2026-01-02 11:50:00");
  EXPECT_EQ(utc("1h30m ago"), "2026-01-02 10:30:00");
  EXPECT_EQ(utc("2d"), "2025-12-31 12:00:00");
}

TEST_F(ParseTime, DaysAndDatesAreLocalUnlessTheyHaveAnOffset) {
  EXPECT_EQ(utc("today"), "2026-01-01 22:00:00");
  EXPECT_EQ(utc("yesterday"), "2025-12-31 22:00:00");
  EXPECT_EQ(utc("yesterday 14:03:09"), "2026-01-01 12:03:09");
  EXPECT_EQ(utc("2025-06-01"), "2025-05-31 22:00:00");
  EXPECT_EQ(utc("2025-06-01 08:30"), "2025-06-01 06:30:00");
  EXPECT_EQ(utc("2025-06-01T08:30:00.25Z"), "2025-06-01 08:30:00.25");
  EXPECT_EQ(utc("2025-06-01T08:30:00-05:00"), "2025-06-01 13:30:00");
  EXPECT_EQ(utc("@1767355200.5"), "2026-01-02 12:00:00.5");
}

TEST_F(ParseTime, ATimeOfDayIsTheLastOneOrTheFirstAfterTheStart) {
  EXPECT_EQ(utc("13:59"), "2026-01-02 11:59:00");
  EXPECT_EQ(utc("14:03"), "2026-01-01 12:03:00");
  EXPECT_EQ(utc("14:03", kNow - 5min), "2026-01-02 12:03:00");
  EXPECT_EQ(utc("01:00", kNow - 15h), "2026-01-01 23:00:00");
}

TEST_F(ParseTime, StopsAtTheYearsThatAProfileCanHold) {
  EXPECT_EQ(utc("30000d"), "1970-01-01 00:00:00");
  EXPECT_EQ(utc("9999-01-01"), "2262-04-11 23:47:16");
}

TEST_F(ParseTime, RefusesWhatIsNoTime) {
  for (const char* const text : {"",
                                 "10",
                                 "--5m",
                                 "-5m ago",
                                 "13pm",
                                 "14:60",
                                 "14:03 14:04",
                                 "14:03.5",
                                 "Fri",
                                 "2026",
                                 "Feb 30",
                                 "UTC",
                                 "Sat Jan 2 14:00:00 2026",
                                 "14:03 +25:00",
                                 "14:03 PST",
                                 "14:03 Mars/Olympus",
                                 "2026-01-02 1403",
                                 "176735520000",
                                 "now/x",
                                 "25:00",
                                 "2025-02-30",
                                 "20250005T110405Z",
                                 "@",
                                 "@1e9",
                                 "soon",
                                 "infinite-past",
                                 "todays"}) {
    EXPECT_EQ(utc(text), "error") << text;
  }
}

TEST_F(ParseTime, RefusesAYearOfTwoDigits) {
  for (const char* const text : {"26-12-26", "26-01-02 14:03", "26-01-02T14:03:00Z", "1/2/26", "02.01.2026"})
    EXPECT_THAT(refusal(text), HasSubstr("four digits")) << text;
  for (const char* const text : {"0026-01-02", "260102", "2 Jan 26", "Jan 2 14:03 26", "Jan 2 -26"})
    EXPECT_EQ(utc(text), "error") << text;
}

TEST_F(ParseTime, TakesWhatDateJournalctlAndGrafanaPrint) {
  for (const char* const text : {"Fri Jan  2 13:04:05 EET 2026",
                                 "Fri Jan  2 01:04:05 PM EET 2026",
                                 "Fri 02 Jan 2026 11:04:05 AM UTC",
                                 "Fri Jan  2 14:04:05 +03 2026",
                                 "Fri, 02 Jan 2026 06:04:05 -0500",
                                 "2026-01-02 16:34:05+05:30",
                                 "2026-01-02T13:04:05,000000000+02:00",
                                 "Jan 02 13:04:05",
                                 "Jan 02 13:04:05.000000",
                                 "Fri 2026-01-02 13:04:05 EET",
                                 "2026-01-02T12:04:05+0100",
                                 "2026-01-02 11:04:05 UTC",
                                 "2026-01-02 20:04:05 Asia/Tokyo",
                                 "1767351845",
                                 "1767351845.000000",
                                 "1767351845000",
                                 "1767351845000000",
                                 "2026-01-02T11:04:05.000Z",
                                 "20260102T130405",
                                 "20260102T110405Z",
                                 "2026/01/02 13:04:05",
                                 "11:04:05 UTC",
                                 "1:04:05pm",
                                 " Today 13:04:05\n"}) {
    EXPECT_EQ(utc(text), "2026-01-02 11:04:05") << text;
  }
  EXPECT_EQ(utc("Dec 31 23:00:00"), "2025-12-31 21:00:00");
  EXPECT_EQ(utc("2026-01-02T11:04Z"), "2026-01-02 11:04:00");
  EXPECT_EQ(utc("12am"), "2026-01-01 22:00:00");
  EXPECT_EQ(utc("12pm"), "2026-01-02 10:00:00");
  EXPECT_EQ(utc("yesterday UTC"), "2026-01-01 00:00:00");
  EXPECT_EQ(utc("tomorrow"), "2026-01-02 22:00:00");
}

TEST_F(ParseTime, CountsFromNowAsJournalctlAndGrafanaDo) {
  EXPECT_EQ(utc("-1h30min"), "2026-01-02 10:30:00");
  EXPECT_EQ(utc("+2h"), "2026-01-02 14:00:00");
  EXPECT_EQ(utc("now-1h"), "2026-01-02 11:00:00");
  EXPECT_EQ(utc("now-1y+5m"), "2025-01-02 12:05:00");
  EXPECT_EQ(utc("now-2d-1M"), "2025-11-30 12:00:00");
  EXPECT_EQ(utc("now-1d/d"), "2025-12-31 22:00:00");
  EXPECT_EQ(utc("now-1d/d", kNow - 48h), "2026-01-01 22:00:00");
  EXPECT_EQ(utc("now-5m/h"), "2026-01-02 11:00:00");
  EXPECT_EQ(utc("now/w"), "2025-12-28 22:00:00");
  EXPECT_EQ(utc("now/M", kNow), "2026-01-31 22:00:00");
}

TEST_F(ParseTime, AStoredFileStandsForItsStartOrItsEnd) {
  const char* const window = "/var/lib/wick/profiles/20260102T030405.250000000Z-60.000000000s.pb.gz";
  EXPECT_EQ(utc(window), "2026-01-02 03:04:05.25");
  EXPECT_EQ(utc(window, kNow - 24h), "2026-01-02 03:05:05.25");
  EXPECT_EQ(utc("20260102T030000.000000000Z-3600.000000000s-by60s-m1-9f3a12bc.pb.gz"), "2026-01-02 03:00:00");
  EXPECT_EQ(utc("20260102T030405.250000000Z"), "2026-01-02 03:04:05.25");
}

TEST_F(ParseTime, FollowsEveryFormOfTheVariableTZ) {
  for (const char* const zone :
       {"JST-9", "<+09>-9", "Asia/Tokyo", ":Asia/Tokyo", "/usr/share/zoneinfo/Asia/Tokyo"}) {
    set_zone(zone);
    EXPECT_EQ(utc("2026-01-02 09:00"), "2026-01-02 00:00:00") << zone;
    EXPECT_EQ(format_time(kNow), "2026-01-02T21:00:00+09:00") << zone;
  }
  set_zone("Europe/Berln");
  EXPECT_THAT(refusal("14:03"), HasSubstr("Europe/Berln"));
  EXPECT_EQ(utc("10m"), "2026-01-02 11:50:00");
  EXPECT_EQ(utc("11:00Z"), "2026-01-02 11:00:00");
}

TEST_F(ParseTime, AClockTimeThatCameTwiceIsNeverGuessed) {
  for (const char* const zone : kBerlins) {
    set_zone(zone);
    for (const char* const text : {"02:30", "today 02:30", "2025-10-26 02:30"}) {
      EXPECT_THAT(refusal(text, kSetBack + 45min),
                  HasSubstr("2025-10-26T02:30:00+02:00 for the first time or 2025-10-26T02:30:00+01:00"));
    }
    EXPECT_THAT(refusal("02:30", kSetBack + 24h), HasSubstr("ambiguous"));
    EXPECT_EQ(utc(parse_time("02:30", kSetBack + 15min)), "2025-10-26 00:30:00");
    EXPECT_EQ(utc("2025-10-26 02:30 CEST"), "2025-10-26 00:30:00");
    EXPECT_EQ(utc("2025-10-26 02:30 CET"), "2025-10-26 01:30:00");
    EXPECT_EQ(utc("02:10", kSetBack - 10min), "2025-10-26 01:10:00");
    EXPECT_EQ(utc("2025-10-26 02:10", kSetBack - 10min), "2025-10-26 01:10:00");
    EXPECT_EQ(utc("02:10", kSetBack - 2h), "error");
    EXPECT_EQ(utc(parse_time("now-1d", kSetBack + 2h)), "2025-10-25 02:00:00");
  }
}

TEST_F(ParseTime, AClockTimeThatWasSkippedIsRefused) {
  for (const char* const zone : kBerlins) {
    set_zone(zone);
    for (const char* const text : {"02:30", "2025-03-30 02:30"})
      EXPECT_THAT(refusal(text, kSetForward + 1h), HasSubstr("does not exist"));
    EXPECT_EQ(utc(parse_time("02:30", kSetForward - 1h)), "2025-03-29 01:30:00");
    EXPECT_EQ(utc("02:30", kSetForward - 1h), "error");
  }
  set_zone("America/Havana");  // It changes at midnight, and its days begin all the same.
  EXPECT_EQ(utc("2025-03-09"), "2025-03-09 05:00:00");
  EXPECT_EQ(utc("2025-11-02"), "2025-11-02 04:00:00");
}

TEST_F(ParseTime, TakesBackWhatIsPrintedAroundAChangeOfTheClocks) {
  for (const char* const zone : kBerlins) {
    set_zone(zone);
    EXPECT_EQ(format_time(kSetBack - 1s), "2025-10-26T02:59:59+02:00");
    EXPECT_EQ(format_time(kSetBack), "2025-10-26T02:00:00+01:00");
    for (auto shift = -90min; shift <= 90min; shift += 15min) {
      for (const WallTime time : {kSetBack + shift, kSetForward + shift})
        EXPECT_EQ(utc(format_time(time).c_str()), utc(time));
    }
  }
}

TEST(ParseQuery, OnlyTheDaemonGetsADefaultRange) {
  EXPECT_FALSE(parse_query({}, false, kNow)->range.is_bounded());
  EXPECT_EQ(parse_query({}, true, kNow)->range.first(), kNow - 5min);
  EXPECT_EQ(parse_query({}, true, kNow)->range.last(), WallTime::max());
  EXPECT_EQ(parse_query({.until = "1h"}, true, kNow)->range.first(), kNow - 65min);
}

TEST(ParseQuery, WidensARangeWithoutFractionsToWholeSeconds) {
  const TimeRange range = parse_query({.since = "1.5m", .until = "2s"}, false, kNow + 400ms)->range;
  EXPECT_EQ(range.first(), kNow - 90s);
  EXPECT_EQ(range.last(), kNow - 1s);
  const std::string file = "20260101T000000.250000000Z-60.000000000s.pb.gz";
  EXPECT_FALSE(parse_query({.since = file, .until = file}, false, kNow).value().range.has_fraction());
}

TEST(ParseQuery, AFractionAtEitherEndMakesTheRangeExact) {
  const TimeRange range = parse_query({.since = "2s", .until = "250ms"}, false, kNow + 400ms)->range;
  EXPECT_EQ(range.first(), kNow - 1600ms);
  EXPECT_EQ(range.last(), kNow + 150ms);
}

TEST(ParseQuery, TakesAFractionInEverySpelling) {
  const WallTime now(1767225601s + 750ms);
  for (const char* const text : {"@1767225600.25", "@1767225600,25", "1767225600.250", "1767225600,250",
                                 "1767225600250", "1.5s", "1,5s", "1500ms ago", "now-1.5s", "00:00:00.25Z",
                                 "00:00:00,250 UTC", "2026-01-01T01:00:00.250+01:00", "20260101T000000.25Z"})
    EXPECT_EQ(parse_query({.since = text}, false, now).value().range.since, now - 1500ms) << text;
  for (const char* const text : {"1,500ms", "@1,767", "1,s", ",5s", "14:03.5"})
    EXPECT_FALSE(parse_query({.since = text}, false, now)) << text;
}

TEST(FormatTime, WritesAsManyDecimalsAsAreAskedFor) {
  const WallTime time(1767225600s + 20ms);
  EXPECT_EQ(parse_time(format_time(time + 999us, 3), kNow), time);
  EXPECT_EQ(format_unix_time(time), "1767225600.020");
  EXPECT_EQ(format_unix_time(time - 20ms), "1767225600");
  EXPECT_EQ(format_unix_time(time + 1ns), "1767225600.020000001");
}

}  // namespace
}  // namespace wick::test
