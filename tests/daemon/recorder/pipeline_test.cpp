// The daemon's totals of losses agree with what its files say.
#include "daemon/recorder/pipeline.h"

#include "profile/pprof/pprof.h"
#include "tests/daemon/window/made_up_counts.h"

namespace wick::test {
namespace {

constexpr size_t kStalls = 10'000;

// Stores a window of many stalls within the limits that `limit` sets.
void expect_folded_stalls_in_totals(const WindowJob& limit) {
  SteppedLoop time;
  MadeUpFeed feed(time.loop());
  const WallClock clock(feed.control());
  const auto pipeline = Pipeline::start(time.loop(), feed, clock, {}, {}).value();
  const auto add_stalls = [](Drain& drain) {
    for (size_t i = 0; i < kStalls; ++i) {
      const auto from = static_cast<int64_t>(1'000'000 + i);
      drain.counts.push_back(stall(WICK_KIND_RUNQUEUE, 8, from, from + 50 + from * 37 % 101));
    }
  };
  std::string bytes;
  bool is_done = false;
  pipeline->post([](Window& window) { window.change(WindowSettings{.has_waits = true}); });
  pipeline->drain({.amend = add_stalls,
                   .before = limit,
                   .store = [&](const Profile&, std::string_view file) { return !(bytes = file).empty(); },
                   .done = [&] { is_done = true; }});
  time.await([&] { return is_done; });

  const auto is_stall = testing::Matches(testing::HasSubstr("stall=runqueue"));
  const size_t kept = std::ranges::count_if(describe(decode_pprof(bytes).value()), is_stall);
  EXPECT_LT(kept, kStalls);
  EXPECT_EQ(pipeline->statistics().lost.at("folded_stalls"), kStalls - kept);
}

TEST(Pipeline, CountsStallsThatWereFoldedToFitTheDisk) {
  expect_folded_stalls_in_totals([](Window& window) { window.limit_files(DiskAllowance(50)); });
}

TEST(Pipeline, CountsStallsThatWereFoldedToFitInMemory) {
  expect_folded_stalls_in_totals([](Window& window) { window.set_memory_limits(256 << 10, SIZE_MAX); });
}

}  // namespace
}  // namespace wick::test
