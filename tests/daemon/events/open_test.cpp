#include "daemon/events/open.h"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include "tests/support/environment.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

TEST(OpenEvent, ACounterOnThisThreadCountsItsPageFaults) {
  WICK_NEEDS_ROOT();
  constexpr size_t kPages = 200;
  const auto page = static_cast<size_t>(::getpagesize());
  const Result<Fd> counter = open_on_this_thread(find_counter("faults").value());
  ASSERT_OK(counter);
  for (size_t i = 0; i < kPages; ++i) {
    void* const memory = ::mmap(nullptr, page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *static_cast<volatile char*>(memory) = 1;
    ::munmap(memory, page);
  }
  uint64_t count = 0;
  ASSERT_EQ(::read(counter->get(), &count, sizeof(count)), sizeof(count));
  EXPECT_THAT(count, AllOf(testing::Ge(kPages), testing::Lt(2 * kPages)));
  EXPECT_EQ(::fcntl(counter->get(), F_GETFD), FD_CLOEXEC);
}

TEST(OpenEvent, AnEventThatTheKernelLacksIsNamed) {
  WICK_NEEDS_ROOT();
  Event event = find_counter("cs").value();
  event.attributes.config = 1000;
  EXPECT_THAT(open_on_this_thread(event).error().text(),
              AllOf(StartsWith("cannot count context-switches: this kernel"), HasSubstr("wick events")));
}

TEST(OpenEvent, WithoutAPmuAHardwareEventIsAClearErrorAndAutoCountsNothing) {
  if (has_pmu()) GTEST_SKIP() << "this machine has a PMU";
  const Error error = open_on_this_thread(find_counter("cpu-cycles").value()).error();
  EXPECT_EQ(error.message, "cannot count cycles: this machine has no PMU, as in most virtual machines");
  EXPECT_THAT(error.fix, HasSubstr("software event"));
  EXPECT_NE(error.code, ENODEV);
  const AutoCounters chosen = choose_auto_counters();
  EXPECT_TRUE(chosen.counters.empty());
  EXPECT_EQ(chosen.state, "none: this machine has no PMU, as in most virtual machines");
}

TEST(AutoCounters, OnlyACounterThatMovesHasAReadCost) {
  WICK_NEEDS_ROOT();
  ASSERT_OK(measure_read_cost(find_counter("task-clock").value()));
  EXPECT_THAT(measure_read_cost(find_counter("emulation-faults").value()).error().message,
              HasSubstr("stays at 0"));
}

TEST(AutoCounters, TakesBothWhereReadsAreCheap) {
  const AutoCounters chosen = choose_auto_counters([](const Event&) { return kMaxReadCost; });
  EXPECT_EQ(chosen.counters.size(), 2);
  EXPECT_EQ(chosen.state, "cycles, instructions");
}

TEST(AutoCounters, TakesNoneWhereReadsTrapAndSaysHowToInsist) {
  const AutoCounters chosen = choose_auto_counters([](const Event&) { return nanoseconds(2us); });
  EXPECT_TRUE(chosen.counters.empty());
  EXPECT_THAT(chosen.state,
              AllOf(StartsWith("none: reading cycles would add 2us"), HasSubstr("sampling.counters")));
}

TEST(AutoCounters, KeepsOneWhereTheOtherIsMissing) {
  const AutoCounters chosen = choose_auto_counters([](const Event& event) -> Result<nanoseconds> {
    if (event.name == "cycles") return 20ns;
    return fail("no instructions here");
  });
  ASSERT_EQ(chosen.counters.size(), 1);
  EXPECT_EQ(chosen.counters[0].column, "cycles");
  EXPECT_EQ(chosen.state, "cycles; no instructions here");
}

}  // namespace
}  // namespace wick
