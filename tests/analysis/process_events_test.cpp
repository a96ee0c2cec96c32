#include "analysis/incidents/process_events.h"

#include <gtest/gtest.h>

namespace wick {
namespace {

TEST(ProcessEvents, OfTooManyThoseThatAreShownSpanTheRange) {
  ProcessTable table{.summary = {.start = unix_second(1)}};
  for (int64_t second = 1; second <= 3000; ++second)
    table.processes.push_back({.pid = second, .ended = unix_second(second), .signal = second == 77 ? 9 : 0});
  const ProcessEvents shown = events_of(table);
  EXPECT_EQ(shown.all, 3000);
  ASSERT_EQ(shown.events.size(), 1000);
  EXPECT_EQ(shown.events[0].pid, 77);
  EXPECT_EQ(shown.events[1].pid, 1);
  EXPECT_GT(shown.events.back().pid, 2990);
}

}  // namespace
}  // namespace wick
