// data/stalls.pb.gz stands for the windows with stalls and slots that users have stored, and never changes. A
// change that breaks this test needs a new format version. The numbers are those of `go tool pprof -raw`.
#include "base/fd.h"
#include "profile/pprof/pprof.h"
#include "tests/profile/stall_fixture.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

TEST(StoredStalls, OpenWithTheirTimesAndTheSlotsOfSamples) {
  const std::string path = source_path("tests/profile/data/stalls.pb.gz");
  const Profile window = decode_pprof(read_file(path, 1 << 20).value()).value();
  EXPECT_EQ(window.metadata.rates.at(0).stall, 50ms);
  EXPECT_EQ(totals_by(window, "none").at("").at(3), 9856223814);
  EXPECT_EQ(std::ranges::count(window.samples, kSampleSlot, &Sample::length), 42);

  std::vector<std::tuple<int64_t, int64_t, bool>> stalls;  // Start and end in microseconds, and if ongoing.
  for (const Sample& row : window.samples) {
    if (const auto stall = stall_labels(window, row.labels)) {
      stalls.emplace_back(stall->start_of(row).time_since_epoch() / 1us,
                          row.stretch().last.time_since_epoch() / 1us, stall->is_ongoing);
    }
  }
  EXPECT_EQ(stalls.size(), 8);
  EXPECT_THAT(stalls, testing::Contains(std::tuple(1798756132'123329, 1798756132'323410, false)));
  EXPECT_THAT(stalls, testing::Contains(std::tuple(1798756125'362053, 1798756136'016134, true)));
}

}  // namespace
}  // namespace wick::test
