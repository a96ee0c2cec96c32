#include "base/text.h"

#include <gtest/gtest.h>

namespace wick {
namespace {

using namespace std::string_view_literals;

TEST(Printable, LeavesOrdinaryTextInAnyScriptAlone) {
  for (const std::string_view text : {"", "std::map<int, T>::operator[]", "a\\b", "größe 线程 עברית 🔥"}) {
    EXPECT_EQ(printable(text), text);
  }
}

TEST(Printable, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\nb\r\tc"), R"(a\nb\r\tc)");
  EXPECT_EQ(printable("\x1b[2J\x7f\0."sv), R"(\x1b[2J\x7f\x00.)");
  EXPECT_EQ(printable("\u009b2J\u0085"), R"(\u009b2J\u0085)");
}

TEST(Printable, EscapesWhatReordersOrBreaksALine) {
  EXPECT_EQ(printable("a\u202eb\u202c\u2066c\u2069\u200f\u061c\u2028"),
            R"(a\u202eb\u202c\u2066c\u2069\u200f\u061c\u2028)");
}

TEST(Printable, ReplacesInvalidBytes) {
  EXPECT_EQ(printable("x\xffy"), "x\ufffdy");
  EXPECT_EQ(printable("x\x9by"), "x\ufffdy");
  EXPECT_EQ(printable("x\xc0\x9by"), "x\ufffdy");
  EXPECT_EQ(printable("x\xed\xa0\x80y"), "x\ufffdy");
}

TEST(Printable, ReplacesACharacterThatTheEndOfANameCutsInHalf) {
  EXPECT_EQ(printable("worker-\xe7\xba"), "worker-\ufffd");
}

TEST(Quote, EscapesAndShortens) {
  EXPECT_EQ(quote("a\n"), R"("a\n")");
  EXPECT_EQ(quote(std::string(500, 'x')), '"' + std::string(80, 'x') + "...\"");
}

}  // namespace
}  // namespace wick
