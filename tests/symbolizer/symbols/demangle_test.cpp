#include "symbolizer/symbols/demangle.h"

#include <gmock/gmock.h>

namespace wick {
namespace {

using testing::MatchesRegex;

std::string repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Demangle, LeavesOutParametersAndReturnType) {
  EXPECT_EQ(demangle("_ZN4shop4Till3addEi"), "shop::Till::add");
  EXPECT_EQ(demangle("_ZN4shop6tripleIiEET_S1_"), "shop::triple<int>");
}

TEST(Demangle, ClonesTakeTheirFunctionsName) {
  EXPECT_EQ(demangle("parse.cold"), "parse");
  EXPECT_EQ(demangle("parse.part.0.isra.12.cold"), "parse");
  EXPECT_EQ(demangle("parse.llvm.8812731"), "parse");
  EXPECT_EQ(demangle("_ZN4shop4Till3addEi.constprop.0"), "shop::Till::add");
}

TEST(Demangle, OtherNamesStayAsTheyAre) {
  for (const char* name : {"main.part", "runtime.gcBgMarkWorker.func2", ".cold", "_Zebra", "_Run", "f", ""}) {
    EXPECT_EQ(demangle(name), name);
  }
}

TEST(Demangle, ReadsBothOfRustsManglings) {
  EXPECT_EQ(demangle("_ZN4shop4till3add17h0123456789abcdefE"), "shop::till::add");
  EXPECT_EQ(demangle("_RNvNtCs1234_4shop4till3add"), "shop::till::add");
}

TEST(Demangle, ReadsSymbolsBeyondLibibertysOwnLimit) {
  EXPECT_EQ(demangle("_ZN4shop2000" + std::string(2000, 'x') + "Ev"), "shop::" + std::string(2000, 'x'));
}

TEST(Demangle, AVeryLongNameKeepsItsMethodAndDiffersFromOtherInstances) {
  const auto query = [](int columns) {
    return "N5QueryIJ" + repeated("6columnILi7EE", columns) + "EE7executeEv";
  };
  for (const int columns : {500, 800, 2000}) {
    const std::string name = demangle("_Z" + query(columns));
    EXPECT_THAT(name, MatchesRegex("Query<…>::execute#[0-9a-f]{8}")) << columns;
    EXPECT_EQ(demangle("_Z" + query(columns) + ".cold"), name);
    EXPECT_NE(demangle("_Z" + query(columns + 1)), name);
  }
  EXPECT_THAT(demangle("_ZZ" + query(2000) + "ENKUlvE_clEv"),
              testing::StartsWith("Query<…>::execute::{lambda()#1}::operator()#"));
  EXPECT_THAT(demangle("_RNvINtC4shop4Till" + repeated("NtC4shop4Item", 900) + "E3add"),
              MatchesRegex("shop::Till::<…>::add#[0-9a-f]{8}"));
  EXPECT_EQ(demangle("_Z3add" + repeated("6column", 2000)), "add");
}

TEST(Demangle, TheDeepestSymbolFitsTheStackAndALongerOneStaysMangled) {
  for (const int depth : {32'700, 1'000'000}) {
    const std::string name = demangle("_Z1fI" + std::string(depth, 'F'));
    EXPECT_EQ(name.size(), kMaxNameBytes);
    EXPECT_TRUE(name.starts_with("_Z1fIFF"));
  }
}

TEST(Demangle, FoldsANameThatExpandsExponentially) {
  // f<A, P<A, A>, P<P<A, A>, P<A, A>>, ...>: each argument names the one before twice.
  std::string symbol = "_Z1fI1A1PIS0_S0_E";
  for (const char previous : std::string_view("23456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    const std::string reference = {'S', previous, '_'};
    symbol += "S1_I" + reference + reference + "E";
  }
  EXPECT_THAT(demangle(symbol + "Evv"), MatchesRegex("f<…>#[0-9a-f]{8}"));
}

}  // namespace
}  // namespace wick
