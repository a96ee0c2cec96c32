#include <gmock/gmock.h>
#include <wordexp.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "tests/cli/command_fixture.h"

namespace wick {
namespace {

using testing::HasSubstr;
using Help = test::CommandTest;

// As a shell would split them, without a leading sudo.
std::vector<std::string> words_of(const std::string& line) {
  wordexp_t split{};
  if (::wordexp(line.c_str(), &split, WRDE_NOCMD) != 0) return {};
  std::vector<std::string> words(split.we_wordv, split.we_wordv + split.we_wordc);
  ::wordfree(&split);
  if (!words.empty() && words[0] == "sudo") words.erase(words.begin());
  return words;
}

Result<Action> parse(std::vector<std::string> words) {
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());
  return parse_arguments(static_cast<int>(argv.size()), argv.data());
}

TEST_F(Help, ListsEachCommandUnderItsTask) {
  const std::string help = wick({"--help"}).out;
  for (const Command& command : all_commands()) {
    ASSERT_NE(command.group, "") << command.name;
    const size_t start = help.find("\n" + command.group + ":\n");
    ASSERT_NE(start, std::string::npos) << command.group;
    EXPECT_THAT(help.substr(start, help.find("\n\n", start) - start), HasSubstr("\n  " + command.name + " "));
  }
}

TEST_F(Help, EveryCommandShowsAnExampleThatParses) {
  ASSERT_FALSE(parse(words_of("wick top --since teatime")));
  for (const Command& command : all_commands()) {
    EXPECT_FALSE(command.examples.empty()) << command.name;
    const std::string page = wick({command.name, "--help"}).out;
    for (const auto& [purpose, line] : command.examples) {
      EXPECT_THAT(page, HasSubstr(fmt::format("  # {}\n  {}\n", purpose, line)));
      const std::vector<std::string> words = words_of(line);
      ASSERT_THAT(words, testing::Contains(command.name)) << line;
      EXPECT_EQ(words[0], "wick");
      const Result<Action> action = parse(words);
      EXPECT_TRUE(action) << line << ": " << action.error().text();
    }
  }
}

}  // namespace
}  // namespace wick
