#include "analysis/reports/function_search.h"

#include <gmock/gmock.h>

#include <array>

namespace wick::test {
namespace {

using testing::HasSubstr;

constexpr auto kKnown = std::to_array<KnownFunction>({{"json::Reader<a::b>::parse(int) const", 5},
                                                      {"net/http.(*conn).serve", 4},
                                                      {"disk::write", 1},
                                                      {"pipe::write", 9},
                                                      {"pipe::write", 9},
                                                      {"read", 2},
                                                      {"disk::read", 7},
                                                      {"libc.so.6+0x40", 1}});

TEST(FunctionSearch, AnExactNameWinsAndAShortOneMustLeaveOneFunction) {
  EXPECT_EQ(find_function("read", kKnown).value(), "read");
  EXPECT_EQ(find_function("libc.so.6+0x40", kKnown).value(), "libc.so.6+0x40");
  EXPECT_EQ(find_function("parse", kKnown).value(), kKnown[0].name);
  EXPECT_EQ(find_function("Reader::parse", kKnown).value(), kKnown[0].name);
  EXPECT_EQ(find_function("…::Reader<…>::parse(…) const", kKnown).value(), kKnown[0].name);
  EXPECT_EQ(find_function("(*conn).serve", kKnown).value(), kKnown[1].name);
  const Error error = find_function("write", kKnown).error();
  EXPECT_THAT(error.message, HasSubstr("2 functions"));
  EXPECT_THAT(error.fix, testing::EndsWith("pipe::write\n    disk::write"));
}

TEST(FunctionSearch, SuggestsNearNamesAndNoOthers) {
  for (const char* const slip : {"prase", "pars", "PARSE", "Reader"}) {
    EXPECT_THAT(find_function(slip, kKnown).error().fix,
                testing::AllOf(HasSubstr(kKnown[0].name), testing::Not(HasSubstr("write"))));
  }
  EXPECT_THAT(find_function("malloc", kKnown).error().fix, HasSubstr("wick top"));
}

}  // namespace
}  // namespace wick::test
