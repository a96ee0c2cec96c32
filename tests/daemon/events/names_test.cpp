#include <gmock/gmock.h>

#include <set>

#include "daemon/events/catalog.h"
#include "daemon/events/event.h"
#include "tests/support/environment.h"

namespace wick {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Makes libpfm4 encode the events of every CPU model, so that these tests are the same on every machine.
[[maybe_unused]] const int kEveryModel = ::setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);

std::string column_of(std::string_view name) {
  const Result<Event> event = find_counter(name);
  return event ? event->column : event.error().text();
}

std::string error_of(const Result<Event>& event) { return event ? "no error" : event.error().text(); }

TEST(EventNames, EverySpellingOfAnEventGivesOneColumn) {
  for (const char* name : {"page-faults", "faults", "PAGE_FAULTS", "PERF_COUNT_SW_PAGE_FAULTS"})
    EXPECT_EQ(column_of(name), "page_faults") << name;
  EXPECT_EQ(column_of("cs"), "context_switches");
  EXPECT_EQ(column_of("cpu-cycles"), "cycles");
  EXPECT_EQ(column_of("branch_instructions"), "branches");
  EXPECT_EQ(column_of("l1-dcache-load-misses"), "L1_dcache_load_misses");
}

TEST(EventNames, EachGenericEventIsFoundByItsColumnAndHasItsOwnCode) {
  std::set<std::pair<uint32_t, uint64_t>> codes;
  for (const CatalogEntry& entry : generic_events()) {
    const Result<Event> event = find_counter(entry.event.column);
    ASSERT_OK(event);
    EXPECT_EQ(event->name, entry.event.name);
    EXPECT_GE(event->period, entry.shortest_period) << event->name;
    EXPECT_TRUE(codes.emplace(event->attributes.type, event->attributes.config).second) << event->name;
  }
}

TEST(EventNames, ACacheEventPacksItsCacheOperationAndResult) {
  const perf_event_attr attributes = find_counter("dTLB-store-misses").value().attributes;
  EXPECT_EQ(attributes.type, PERF_TYPE_HW_CACHE);
  EXPECT_EQ(attributes.config, 0x010103);
}

TEST(EventNames, ARawCodeIsHexadecimal) {
  const Event event = find_counter("R01C2").value();
  EXPECT_EQ(event.column, "r01c2");
  EXPECT_EQ(event.attributes.type, PERF_TYPE_RAW);
  EXPECT_EQ(event.attributes.config, 0x1c2);
  EXPECT_FALSE(find_counter("r"));
  EXPECT_FALSE(find_counter("r10000000000000000"));
}

TEST(EventNames, AModeExcludesTheOtherAndHasItsOwnColumn) {
  const Event user = find_counter("cycles:u").value();
  EXPECT_EQ(user.column, "cycles_u");
  EXPECT_TRUE(user.attributes.exclude_kernel && !user.attributes.exclude_user);
  const Event kernel = find_counter("PERF_COUNT_SW_PAGE_FAULTS:k").value();
  EXPECT_EQ(kernel.column, "page_faults_k");
  EXPECT_TRUE(kernel.attributes.exclude_user && !kernel.attributes.exclude_kernel);
}

#ifdef __x86_64__
TEST(EventNames, ALibpfmNameKeepsItsUnitMaskApartFromThePeriod) {
  const Result<Event> event = find_sampling_event("skl::mem-load-retired:L3_MISS:20000");
  ASSERT_OK(event);
  EXPECT_EQ(event->column, "skl__mem_load_retired_l3_miss");
  EXPECT_EQ(event->attributes.type, PERF_TYPE_RAW);
  EXPECT_EQ(event->attributes.config & 0xffff, 0x20d1);
  EXPECT_FALSE(event->attributes.exclude_user || event->attributes.exclude_kernel);
  EXPECT_EQ(event->period, 20'000);
  EXPECT_THAT(error_of(find_counter("skl::MEM_LOAD_RETIRED:NO_SUCH")), HasSubstr("unit masks"));
}
#endif

TEST(EventNames, AColumnIsNeverOneOfWicksOwn) {
  EXPECT_EQ(column_for("WAKEUP"), "event_wakeup");
  EXPECT_EQ(column_for("Off.Cpu"), "event_off_cpu");
}

TEST(EventNames, AnUnknownNameGetsTheNearestOne) {
  EXPECT_THAT(error_of(find_counter("page-fualts")),
              AllOf(HasSubstr("unknown event \"page-fualts\""), HasSubstr("mean \"page-faults\"?"),
                    HasSubstr("`wick events`")));
  EXPECT_THAT(error_of(find_sampling_event("instr:1000000")), HasSubstr("mean \"instructions\"?"));
  for (const char* name : {"nonsense", "xy", "cyc"})
    EXPECT_THAT(error_of(find_counter(name)), AllOf(HasSubstr("wick events"), Not(HasSubstr("mean"))));
  EXPECT_THAT(error_of(find_counter("ａｕｔｏ")), HasSubstr("outside ASCII"));
}

TEST(EventNames, NoPartOfANameIsIgnored) {
  EXPECT_THAT(error_of(find_counter("cycles,instructions")), HasSubstr("more than one event"));
  EXPECT_THAT(error_of(find_sampling_event("faults:10k")), HasSubstr("digits alone"));
  for (const char* name : {"", ":", ":5", "cs:", "cs:-1", "cs:1:2", "cs extra"})
    EXPECT_FALSE(find_sampling_event(name)) << name;
  EXPECT_FALSE(find_counter(std::string_view("cs\0x", 4)));
}

TEST(EventPeriods, ASoftwareEventMayTakeAStackEveryTime) {
  EXPECT_EQ(find_sampling_event("page-faults:1").value().period, 1);
  EXPECT_EQ(find_sampling_event("page-faults").value().period, 101);
}

TEST(EventPeriods, APeriodThatWouldFloodTheMachineIsRefused) {
  EXPECT_EQ(find_sampling_event("cycles:100000").value().period, 100'000);
  for (const char* name :
       {"cycles:99999", "cycles:u:99999", "cpu-clock:99999", "cache-misses:999", "r3c:9999"})
    EXPECT_THAT(error_of(find_sampling_event(name)), HasSubstr("flood")) << name;
}

TEST(EventPeriods, ZeroAndHugePeriodsAreOutOfRange) {
  for (const char* name : {"cs:0", "cs:1000000000001", "cs:99999999999999999999999"})
    EXPECT_THAT(error_of(find_sampling_event(name)), HasSubstr("out of range")) << name;
}

}  // namespace
}  // namespace wick
