#include "analysis/reports/heat_map.h"

#include <gtest/gtest.h>

#include "tests/analysis/made_up_times.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using Cells = std::map<int64_t, int64_t>;  // By Unix millisecond.

Cells cells_of(const HeatTable& table) {
  Cells cells;
  for (int64_t second = 0; second < std::ssize(table.columns); ++second) {
    for (int64_t row = 0; row < static_cast<int64_t>(kHeatRows); ++row) {
      if (const int64_t value = table.columns[second].cells[row]; value != 0)
        cells[1000 * (number_of(table.first) + second) + 20 * row] = value;
    }
  }
  return cells;
}

HeatTable heat_of(Sketch& sketch, const std::string& metric = "") {
  HeatMap map(metric);
  EXPECT_TRUE(map.add(sketch.profile()));
  return map.table().value();
}

TEST(HeatMap, PutsSamplesInTheirCells) {
  Sketch sketch;
  sketch.add("a", {5}, "ms=1003020-1003030").add("b", {7}, "ms=1003030-1003040");
  sketch.add("a", {1}, "ms=1059990-1060000");
  const HeatTable table = heat_of(sketch);
  EXPECT_EQ(table.columns.size(), 60);
  EXPECT_EQ(cells_of(table), (Cells{{1003020, 12}, {1059980, 1}}));
}

TEST(HeatMap, DividesAStallAmongCellsAndSeconds) {
  Sketch sketch({"cpu", "blocked", "runqueue"});
  sketch.add("a", {0, 55, 0}, "stall=blocked ms=1003970-1004025");
  sketch.add("a", {0, 0, 20}, "stall=runqueue ms=1004000-1004020").add("a", {9, 0, 0}, "ms=1004000-1004010");
  EXPECT_EQ(cells_of(heat_of(sketch, "off_cpu")),
            (Cells{{1003960, 10}, {1003980, 20}, {1004000, 40}, {1004020, 5}}));
}

TEST(HeatMap, KeepsRowsWithoutAFineTimeOutOfTheCells) {
  Sketch sketch({"cpu"}, 1000, 4);
  sketch.add("a", {100}, "time=1001").add("a", {20}, "time=1002 until=1004").add("a", {4});
  const HeatTable table = heat_of(sketch);
  EXPECT_EQ(cells_of(table), Cells());
  std::vector<int64_t> spread(table.columns.size());
  std::ranges::transform(table.columns, spread.begin(), &HeatColumn::spread);
  EXPECT_EQ(spread, (std::vector<int64_t>{1, 101, 11, 11}));
}

TEST(HeatMap, KeepsTheLatestSecondsInAnyOrder) {
  Sketch early({"cpu"}, 1000, 60);
  Sketch late({"cpu"}, 1060, 8);
  early.add("a", {1}, "ms=1001000-1001010").add("a", {40}, "ms=1057980-1058020");
  late.add("a", {3}, "ms=1067000-1067010");
  for (const auto& order : {std::array{&early, &late}, std::array{&late, &early}}) {
    HeatMap map("", {}, 10s);
    for (Sketch* const one : order) ASSERT_TRUE(map.add(one->profile()));
    const HeatTable table = map.table().value();
    EXPECT_EQ(table.columns.size(), 10);
    EXPECT_EQ(cells_of(table), (Cells{{1058000, 20}, {1067000, 3}}));
    EXPECT_EQ(table.summary.total, 44);
  }
}

TEST(HeatMap, KeepsAbsurdTimesWithinTheProfile) {
  Sketch sketch({"cpu"}, 1000, 2);
  sketch.add("a", {5}, "time=9000000000000").add("a", {8}, "time=1 until=9000000000000");
  const HeatTable table = heat_of(sketch);
  ASSERT_EQ(table.columns.size(), 2);
  EXPECT_EQ(table.columns[0].spread + table.columns[1].spread, 13);
}

TEST(HeatMap, HasNoColumnsForALevelOrWithoutATime) {
  EXPECT_TRUE(heat_of(Sketch({"inuse_space"}).add("a", {5}, "time=1001")).columns.empty());
  EXPECT_TRUE(heat_of(Sketch({"cpu"}, 0).add("a", {5})).columns.empty());
}

TEST(HeatMap, DrawsAStallThatBeganBeforeItsWindowWhereItWas) {
  Sketch late({"blocked"}, 1060);
  late.add("a", {60}, "stall=blocked ms=1059955-1060015");
  const auto table_of = [&](const TimeRange& range) {
    HeatMap map("", range);
    for (const Profile& one : select({Sketch({"blocked"}).profile(), late.profile()}, {.range = range}))
      EXPECT_TRUE(map.add(one));
    return map.table().value();
  };
  EXPECT_EQ(cells_of(table_of({})), (Cells{{1059940, 5}, {1059960, 20}, {1059980, 20}, {1060000, 15}}));
  const HeatTable before = table_of({at(1058), at(1060)});
  EXPECT_EQ(cells_of(before), (Cells{{1059940, 5}, {1059960, 20}, {1059980, 20}}));
  EXPECT_EQ(before.columns.size(), 2);
  EXPECT_EQ(cells_of(table_of({at_ms(1'059'970), at_ms(1'060'010)})),
            (Cells{{1059960, 10}, {1059980, 20}, {1060000, 10}}));
}

TEST(HeatMap, SpreadsLongRowsEvenlyAndLosesNothing) {
  for (const int64_t value : {7, 1'000'003, -1'000'003}) {
    const Cells cells = cells_of(heat_of(Sketch().add("a", {value}, "ms=1001000-1051000")));
    int64_t sum = 0;
    for (const auto& [ms, amount] : cells) {
      EXPECT_LE(std::abs(amount - value / 2500), 1) << ms;
      sum += amount;
    }
    EXPECT_EQ(sum, value);
  }
}

TEST(HeatMap, KeepsOnlyTheLatestPartOfALongStall) {
  HeatMap map("", {}, 2s);
  ASSERT_TRUE(map.add(Sketch({"blocked"}).add("a", {59'000}, "stall=blocked ms=1000010-1059010").profile()));
  Cells expected{{1059000, 10}};
  for (int64_t ms = 1058000; ms < 1059000; ms += 20) expected[ms] = 20;
  EXPECT_EQ(cells_of(map.table().value()), expected);
}

}  // namespace
}  // namespace wick::test
