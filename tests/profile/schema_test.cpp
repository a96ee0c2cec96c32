#include "profile/schema.h"

#include <gmock/gmock.h>

#include "profile/store/time_steps.h"
#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

TEST(Schema, EachEntryHasItsOwnNameAndRefersToColumnsThatExist) {
  std::set<std::string_view> columns;
  for (const ColumnSpec& column : all_columns())
    EXPECT_TRUE(columns.insert(column.name).second) << column.name;
  for (const ColumnSpec& column : all_columns()) {
    EXPECT_EQ(column_spec(column.counted_by).unit, kCountUnit) << column.name;
    EXPECT_EQ(is_snapshot(column), column.kind == ColumnKind::kSnapshot) << column.name;
    EXPECT_EQ(is_gauge(column), column.kind == ColumnKind::kGauge) << column.name;
  }
  std::set<std::string_view> labels;
  for (const LabelSpec& label : all_labels()) {
    EXPECT_TRUE(labels.insert(label.name).second) << label.name;
    EXPECT_TRUE(label.column.empty() || columns.contains(label.column)) << label.name;
  }
}

TEST(Schema, SumsAreMadeOfTheColumnsOfSingleStates) {
  const auto parts_of = [](std::string_view sum) {
    std::vector<std::string_view> parts;
    for (const ColumnSpec& column : all_columns()) {
      if (is_part_of(sum, column)) parts.push_back(column);
    }
    return parts;
  };
  EXPECT_THAT(parts_of("off_cpu"), ElementsAre("runqueue", "blocked"));
  EXPECT_THAT(parts_of("wall"), ElementsAre("cpu", "runqueue", "blocked"));
  EXPECT_THAT(parts_of("blocked"), ElementsAre());
  EXPECT_THAT(parts_of("cycles"), ElementsAre());
}

TEST(Schema, AnotherToolsColumnIsKnownByItsPrefix) {
  EXPECT_TRUE(is_level("inuse_pages"));
  EXPECT_EQ(column_spec("inuse_pages").kind, ColumnKind::kSnapshot);
  EXPECT_EQ(column_spec("alloc_in_new_tlab_bytes").subject, Subject::kHeap);
  EXPECT_FALSE(is_level("alloc_in_new_tlab_bytes"));
  EXPECT_EQ(column_spec("cycles").subject, Subject::kEvents);
}

TEST(Schema, TheConfigKeepsTheKeysThatItHasAlwaysHad) {
  for (const char* key :
       {"env", "host", "lock", "lock_kind", "mpi_call", "namespace", "pod_name", "container_name"})
    EXPECT_FALSE(is_reserved_label(key)) << key;
  for (const char* key : {"cmdline", "comm", "pod", "time", "wait", "waker"})
    EXPECT_TRUE(is_reserved_label(key)) << key;
  EXPECT_EQ(label_spec("env").pushed, Pushed::kAlways);
}

TEST(Schema, MergingDropsOnlyTheLabelsThatDoNotSurviveIt) {
  Profile profile =
      Sketch().add("main", {5}, "comm=app env=prod request=a1").add("idle", {7}, "comm=db").profile();
  drop_short_lived_labels(profile,
                          std::array{kLabels.comm, LabelSpec{.name = "request", .survives_merging = false}});
  EXPECT_THAT(describe(profile), UnorderedElementsAre("main [5] comm=app env=prod", "idle [7] comm=db"));
}

SecondSpan span(int64_t first, int64_t last) { return {unix_second(first), unix_second(last)}; }

TEST(SecondSpan, TheSharesOfAdjacentPartsAddUpExactly) {
  for (const int64_t value : {int64_t{100}, int64_t{-100}, INT64_MAX, INT64_MIN}) {
    int64_t sum = 0;
    for (int64_t second = 5; second < 25; second += 2)
      sum += span(10, 17).share(value, span(second, second + 2));
    EXPECT_EQ(sum, value);
  }
  EXPECT_EQ(span(10, 20).share(1000, span(0, 13)), 300);
  EXPECT_EQ(span(10, 20).share(1000, span(20, 30)), 0);
}

TEST(SecondSpan, HasAtLeastASecond) {
  using namespace std::chrono_literals;
  EXPECT_EQ(SecondSpan::touched_by(at(10), 0s), span(10, 11));
  EXPECT_EQ(SecondSpan::touched_by(at(10), 2s), span(10, 12));
  EXPECT_EQ(SecondSpan::touched_by(at(10) + 1ns, 2s), span(10, 13));
  EXPECT_EQ(span(10, 20).clamp(span(12, 0)), span(12, 13));
  EXPECT_EQ(span(10, 20).clamp(span(25, 30)), span(19, 20));
  EXPECT_EQ(span(10, 20).clamp(span(5, 30)), span(10, 20));
}

}  // namespace
}  // namespace wick::test
