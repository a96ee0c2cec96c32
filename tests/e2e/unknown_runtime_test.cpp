// An engine of a version that Wick does not know.
#include <gmock/gmock.h>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

TEST(UnknownRuntime, IsNamedEverywhereAndHasNoWholeStack) {
  WICK_NEEDS_ROOT();
  const Process engine({build_path("tests/runtimes/engines/unknown_v8")});
  const Daemon daemon(only(engine) + kFast);
  const auto in_main = [](const NamedSample& sample) { return sample.has("main"); };
  Recording recording;
  ASSERT_TRUE(eventually([&] {
    recording = daemon.query().only(in_main);
    return recording.total("cpu") > 0 && recording.total("blocked") > 0;
  }));
  for (const NamedSample& sample : recording.samples) {
    EXPECT_EQ(sample.label("unwind"), "unknown_runtime");
    EXPECT_EQ(sample.label("jit_lacks"), "support for V8 99.7");
  }
  EXPECT_THAT(daemon.wick({"top"}).out, HasSubstr("# unknown_v8: V8 99.7 is not supported"));
  for (const char* command : {"status", "doctor"})
    EXPECT_THAT(daemon.wick({command}).out, testing::ContainsRegex("V8 99.7:? +is not supported")) << command;
}

}  // namespace
}  // namespace wick::test
