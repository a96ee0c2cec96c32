#include "base/units.h"

#include <gmock/gmock.h>

namespace wick {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

template <typename T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().text();
}

TEST(ParseDuration, ReadsUnitsFractionsAndSums) {
  const std::vector<std::pair<std::string, std::chrono::nanoseconds>> cases = {
      {"0", 0s},      {"7ns", 7ns},      {"250us", 250us},   {"250µs", 250us}, {"10ms", 10ms},
      {"60s", 60s},   {"5m", 5min},      {"1h30m", 90min},   {"30d", 720h},    {"1.5s", 1500ms},
      {".5h", 30min}, {"2 weeks", 336h}, {" 1h 5s ", 3605s}, {"0.1d", 8640s},  {"1.000000001s", 1s + 1ns}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(parse_duration(text).value_or(-1ns), expected) << text;
}

TEST(ParseDuration, AsksForAMissingUnit) {
  EXPECT_THAT(error_of(parse_duration("60")), HasSubstr("\"60\" ends without a unit"));
  EXPECT_THAT(error_of(parse_duration("1h30")), HasSubstr("without a unit"));
}

TEST(ParseDuration, RefusesWhatIsNotADuration) {
  for (const char* text : {"", " ", "s", "-5s", "1,5s", "1.2.3s", "5M", "1e3s", "1 2s", "5s ago", "1:30"}) {
    EXPECT_THAT(error_of(parse_duration(text)), HasSubstr("is not a duration")) << text;
  }
}

TEST(ParseDuration, NeverWrapsAround) {
  EXPECT_EQ(parse_duration("9223372036854775807ns").value(), std::chrono::nanoseconds::max());
  for (const char* text : {"9223372036854775808ns", "100000d100000d", "18446744073709551617s"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(ParseSize, TellsDecimalUnitsFromBinaryOnes) {
  const std::vector<std::pair<std::string, uint64_t>> cases = {
      {"0", 0},           {"4096", 4096},    {"12B", 12},           {"1kB", 1000},        {"1KiB", 1024},
      {"1MB", 1'000'000}, {"1MiB", 1 << 20}, {"1.5 GiB", 3U << 29}, {"8gib", 8ULL << 30}, {"2TB", 2e12}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(parse_size(text).value_or(1), expected) << text;
}

TEST(ParseSize, OffersBothReadingsOfABarePrefix) {
  EXPECT_THAT(error_of(parse_size("8G")), HasSubstr("GB for powers of 1000, or GiB"));
}

TEST(ParseSize, RefusesWhatIsNotASize) {
  for (const char* text : {"", "MB", "-1MB", "1,5GB", "1.000", "1GB2MB", "5%", "3 XB"}) {
    EXPECT_THAT(error_of(parse_size(text)), HasSubstr("is not a size")) << text;
  }
}

TEST(ParseSize, NeverWrapsAround) {
  EXPECT_EQ(parse_size("18446744073709551615").value(), UINT64_MAX);
  EXPECT_FALSE(parse_size("18446744073709551616"));
  EXPECT_THAT(error_of(parse_size("16EiB")), HasSubstr("too large"));
}

TEST(FormatSize, RoundsToTheLargestUnitThatFits) {
  const std::vector<std::pair<uint64_t, std::string>> cases = {{0, "0 B"},
                                                               {1023, "1023 B"},
                                                               {1536, "1.5 KiB"},
                                                               {123'456, "121 KiB"},
                                                               {1'024'000, "1000 KiB"},
                                                               {(1 << 20) - 1, "1 MiB"},
                                                               {8ULL << 30, "8 GiB"},
                                                               {UINT64_MAX, "16 EiB"}};
  for (const auto& [bytes, expected] : cases) EXPECT_EQ(format_size(bytes), expected);
}

TEST(FormatDuration, RoundsAndCarriesIntoTheNextUnit) {
  const std::vector<std::pair<std::chrono::nanoseconds, std::string>> cases = {
      {0s, "0s"},
      {999ns, "999ns"},
      {1234us, "1.23ms"},
      {999'900us, "1s"},
      {1500ms, "1.5s"},
      {59'990ms, "1m"},
      {90s, "1m30s"},
      {3'599'900ms, "1h"},
      {90min + 5s, "1h30m"},
      {24h - 1s, "1d"},
      {720h, "30d"},
      {-10ms, "-10ms"},
      {std::chrono::nanoseconds::min(), "-106752d"}};
  for (const auto& [duration, expected] : cases) EXPECT_EQ(format_duration(duration), expected);
}

}  // namespace
}  // namespace wick
