#include "base/short_names.h"

#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include <random>

#include "base/fd.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

// Each paragraph of the file is a name and its shorter forms.
TEST(ShortNames, GiveUpTemplateArgumentsFirstAndNeverTheFunctionsOwnName) {
  const std::string cases = read_file(source_path("tests/base/short_names.txt"), 1 << 20).value();
  for (const absl::string_view paragraph : absl::StrSplit(cases, "\n\n")) {
    const std::vector<std::string> lines = absl::StrSplit(paragraph, '\n', absl::SkipEmpty());
    EXPECT_EQ(shorter_names(lines[0]), std::vector(lines.begin() + 1, lines.end()));
  }
}

TEST(ShortNames, TheLongestThatFitsIsTaken) {
  EXPECT_EQ(shorten_name("shop::Cart<int>::add", 20), "shop::Cart<int>::add");
  EXPECT_EQ(shorten_name("shop::Cart<int>::add", 18), "shop::Cart<…>::add");
  EXPECT_EQ(shorten_name("shop::Cart<int>::add", 0), "add");
}

TEST(ShortNames, AnyJumbleOfBracketsOnlyGetsShorter) {
  const std::vector<std::string> pieces = {"<", ">", "(", ")", "{", "::", "a", " as ", "operator", "-", "é"};
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    std::string name;
    for (size_t left = random() % 12; left > 0; --left) name += pieces[random() % pieces.size()];
    size_t length = count_characters(name);
    for (const std::string& form : shorter_names(name)) {
      ASSERT_FALSE(form.empty()) << name;
      ASSERT_LT(count_characters(form), length) << name;
      length = count_characters(form);
    }
  }
}

}  // namespace
}  // namespace wick::test
