#include "analysis/reports/runtime_lacks.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "profile/profile_builder.h"
#include "profile/schema.h"

namespace wick::test {
namespace {

// Each pair is a process's name and its label.
RuntimeLacks lacks_of(const std::vector<std::pair<std::string, std::string>>& processes) {
  ProfileBuilder builder(std::vector<Column>{{"cpu", "nanoseconds"}});
  for (const auto& [comm, value] : processes) {
    std::vector<Label> labels = {{.key = builder.string(kLabels.comm), .text = builder.string(comm)},
                                 {.key = builder.string(kLabels.jit_lacks), .text = builder.string(value)}};
    builder.add({.labels = builder.label_set(labels)}, std::vector<int64_t>{1});
  }
  RuntimeLacks lacks;
  lacks.add(builder.profile());
  return lacks;
}

TEST(RuntimeLacks, EachUnknownVersionIsNamedWithItsProcessesEffectAndFix) {
  const RuntimeLacks lacks = lacks_of(
      {{"node", "support for V8 12.9"}, {"java", "support for HotSpot 26"}, {"web", "support for V8 12.9"}});
  const std::string effect =
      " is not supported, so its stacks lack its own functions, unless it writes a perf map";
  const std::string fix = "upgrade Wick, or use a runtime that it supports";
  EXPECT_EQ(lacks.text(), "# java: HotSpot 26" + effect + "; " + fix + "\n# node and 1 more: V8 12.9" +
                              effect + "; " + fix + "\n");
  EXPECT_EQ(lacks.json().at(1), nlohmann::json({{"name", "support for V8 12.9"},
                                                {"processes", nlohmann::json::array({"node", "web"})},
                                                {"effect", "V8 12.9" + effect},
                                                {"fix", fix}}));
}

TEST(RuntimeLacks, StoredValuesKeepTheirEffectAndAdviseNoFlag) {
  const RuntimeLacks lacks = lacks_of({{"node", "--perf-basic-prof"},
                                       {"java", "-XX:+PreserveFramePointer,jit.attach"},
                                       {"old", "a safe way to attach"}});
  const std::string fix = "; record it again with this version of Wick, which needs no flag\n";
  EXPECT_EQ(lacks.text(), "# node: JavaScript functions have no names" + fix +
                              "# java: the callers of compiled methods are missing" + fix +
                              "# old: Java methods have no names" + fix +
                              "# java: Java methods have no names" + fix);
}

TEST(RuntimeLacks, AnUnknownValueIsLeftOutAndAVersionStaysText) {
  EXPECT_TRUE(lacks_of({{"app", "something else"}}).empty());
  const std::string text = lacks_of({{"node", "support for V8 \x1b[2J\n"}}).text();
  EXPECT_THAT(text, testing::StartsWith("# node: V8 "));
  EXPECT_EQ(text.find_first_of("\x1b\n"), text.size() - 1);
}

}  // namespace
}  // namespace wick::test
