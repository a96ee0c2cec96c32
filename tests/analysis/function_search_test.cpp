#include "analysis/reports/function_search.h"

#include <gmock/gmock.h>

#include <array>

namespace wick::test {
namespace {

using testing::HasSubstr;

constexpr auto known = std::to_array<KnownFunction>({{"json::Reader<a::b>::parse(int) const", 5},
                                                     {"net/http.(*conn).serve", 4},
                                                     {"disk::write", 1},
                                                     {"pipe::write", 9},
                                                     {"pipe::write", 9},
                                                     {"read", 2},
                                                     {"disk::read", 7},
                                                     {"libc.so.6+0x40", 1}});

TEST(FunctionSearch, AnExactNameWinsAndAShortOneMustLeaveOneFunction) {
  EXPECT_EQ(find_function("read", known).value(), "read");
  EXPECT_EQ(find_function("libc.so.6+0x40", known).value(), "libc.so.6+0x40");
  EXPECT_EQ(find_function("parse", known).value(), known[0].name);
  EXPECT_EQ(find_function("Reader::parse", known).value(), known[0].name);
  EXPECT_EQ(find_function("…::Reader<…>::parse(…) const", known).value(), known[0].name);
  EXPECT_EQ(find_function("(*conn).serve", known).value(), known[1].name);
  const Error error = find_function("write", known).error();
  EXPECT_THAT(error.message, HasSubstr("2 functions"));
  EXPECT_THAT(error.fix, testing::EndsWith("pipe::write\n    disk::write"));
}

TEST(FunctionSearch, SuggestsNearNamesAndNoOthers) {
  for (const char* const slip : {"prase", "pars", "PARSE", "Reader"}) {
    EXPECT_THAT(find_function(slip, known).error().fix,
                testing::AllOf(HasSubstr(known[0].name), testing::Not(HasSubstr("write"))));
  }
  EXPECT_THAT(find_function("malloc", known).error().fix, HasSubstr("wick top"));
}

}  // namespace
}  // namespace wick::test
