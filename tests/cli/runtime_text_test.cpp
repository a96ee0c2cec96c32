// What `wick push` makes of a profile that an earlier version stored.
#include <gmock/gmock.h>

#include "base/fd.h"
#include "cli/push/series.h"
#include "profile/pprof/pprof.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

// The released `wick record` made it of that release's tests/programs/secrets.js.
TEST(StoredRuntimeText, IsNotPushed) {
  const std::string path = source_path("tests/format_1/data/node_with_secrets.pb.gz");
  const Profile window = decode_pprof(read_file(path, 1 << 20).value()).value();
  ASSERT_THAT(window.strings, Contains(HasSubstr("hunter2")));
  std::vector<std::string> sent;
  for (const Series& series : split_into_series(window, {}))
    sent.insert(sent.end(), series.profile.strings.begin(), series.profile.strings.end());
  EXPECT_THAT(sent, testing::IsSupersetOf({"RegExp", "spin", "[script]"}));
  EXPECT_THAT(sent, testing::Not(Contains(HasSubstr("hunter2"))));
}

}  // namespace
}  // namespace wick::test
