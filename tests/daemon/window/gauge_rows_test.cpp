// The sizes of processes as rows of a window.
#include "tests/daemon/window/made_up_counts.h"

namespace wick::test {
namespace {

using testing::HasSubstr;
using testing::UnorderedElementsAre;

class SizeRows : public CountedWindow {
 protected:
  SizeRows() { window_->change(WindowSettings{.has_processes = true}); }

  // A second later. lines_of() shows megabytes.
  void scan(uint64_t megabytes, bool ends_window = false, std::vector<Count> counts = {}) {
    Drain drain = drain_at(now_ += 1000, std::move(counts));
    drain.sizes = {count_of(WICK_KIND_RSS, 7, now_, {})};
    drain.sizes->front().value.amount = megabytes * 1'000'000;
    drain.has_credited = ends_window;
    window_->add(drain);
  }

  int64_t now_ = kStart;
};

TEST_F(SizeRows, ARowLastsUntilTheSizeHasChangedByTwoPercent) {
  for (const uint64_t megabytes : {100, 101, 102, 103, 104, 50}) scan(megabytes);
  scan(50, true);
  EXPECT_THAT(lines_of(window_->profile()),
              UnorderedElementsAre(" rss=100 ms=1001000-1002000", " rss=100 ms=1002000-1004000",
                                   " rss=103 ms=1004000-1005000", " rss=103 ms=1005000-1006000",
                                   " rss=50 ms=1006000-1007000"));
}

TEST_F(SizeRows, ASizeEndsWithItsProcess) {
  scan(100);
  Count exit = stall(WICK_KIND_EXIT, 7, now_ + 400, now_ + 400);
  exit.kernel = nullptr;
  exit.value.amount = 1;
  scan(0, true, {exit});
  EXPECT_THAT(lines_of(window_->profile()),
              UnorderedElementsAre(" rss=100 ms=1001000-1001400", HasSubstr("exits=1")));
}

}  // namespace
}  // namespace wick::test
