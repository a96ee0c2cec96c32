#include "symbolizer/symbols/demangle.h"

#include <gtest/gtest.h>

namespace wick {
namespace {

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

TEST(Demangle, CutsOffANameThatExpandsExponentially) {
  // f<A, P<A, A>, P<P<A, A>, P<A, A>>, ...>: each argument names the one before twice.
  std::string symbol = "_Z1fI1A1PIS0_S0_E";
  for (const char previous : std::string_view("23456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    const std::string reference = {'S', previous, '_'};
    symbol += "S1_I" + reference + reference + "E";
  }
  const std::string name = demangle(symbol + "Evv");
  EXPECT_EQ(name.size(), kMaxNameBytes);
  EXPECT_TRUE(name.starts_with("f<A, P<A, A>")) << name;
  EXPECT_TRUE(name.ends_with("..."));
}

}  // namespace
}  // namespace wick
