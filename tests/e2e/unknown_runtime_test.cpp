// A runtime of a version that Wick does not know.
#include <gmock/gmock.h>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

void expect_named_everywhere(const std::string& folder, const std::string& program,
                             const std::string& version) {
  const Process engine({build_path(folder + program)});
  const Daemon daemon(only(engine) + kFast);
  const auto in_main = [](const NamedSample& sample) { return sample.has("main"); };
  Recording recording;
  ASSERT_TRUE(eventually([&] {
    recording = daemon.query().only(in_main);
    return recording.total("cpu") > 0 && recording.total("blocked") > 0;
  }));
  for (const NamedSample& sample : recording.samples) {
    EXPECT_EQ(sample.label("unwind"), "unknown_runtime");
    EXPECT_EQ(sample.label("jit_lacks"), "support for " + version);
  }
  EXPECT_THAT(daemon.wick({"top"}).out, HasSubstr("# " + program + ": " + version + " is not supported"));
  for (const char* command : {"status", "doctor"})
    EXPECT_THAT(daemon.wick({command}).out, testing::ContainsRegex(version + ":? +is not supported"))
        << command;
}

TEST(UnknownRuntime, AnEngineIsNamedEverywhereAndHasNoWholeStack) {
  WICK_NEEDS_ROOT();
  expect_named_everywhere("tests/runtimes/engines/", "unknown_v8", "V8 99.7");
}

TEST(UnknownRuntime, SoIsAnInterpreter) {
  WICK_NEEDS_ROOT();
  expect_named_everywhere("tests/runtimes/interpreters/", "unknown_ruby", "Ruby 9.7");
}

}  // namespace
}  // namespace wick::test
