// From counts to named rows, with the real worker.
#include "daemon/window/window.h"

#include <gmock/gmock.h>

#include <cstring>

#include "daemon/stacks/collector.h"
#include "tests/daemon/made_up/made_up_feed.h"
#include "tests/daemon/made_up/profile_text.h"
#include "tests/daemon/made_up/stepped_loop.h"

extern "C" void window_test_leaf() {}
extern "C" void window_test_caller() { window_test_leaf(); }

namespace wick::test {
namespace {

using namespace std::chrono_literals;

class Naming : public testing::Test {
 protected:
  Naming() { window_.change(WindowSettings{.has_lines = false, .has_waits = true}); }

  wick_count_key key(wick_kind kind, const std::vector<std::string>& kernel_stack, const char* other = "") {
    wick_count_key key = feed_.key(kind);
    key.kernel_stack = feed_.stack(kernel_frames(kernel_stack));
    std::strcpy(key.other.text, other);
    return key;
  }

  const Profile& drain(uint32_t traces = 0) {
    collector_.drain({}, {}, [&](Drain drain) {
      drain.traces = traces;
      lost_ = window_.add(drain);
    });
    return window_.profile();
  }

  std::string only_row() {
    const auto rows = rows_of(drain());
    return rows.size() == 1 ? rows.begin()->first : std::to_string(rows.size()) + " rows";
  }

  const std::vector<std::string> timer_ = {"try_to_wake_up", "hrtimer_wakeup",
                                           "asm_sysvec_apic_timer_interrupt", "f1"};
  SteppedLoop time_;
  MadeUpFeed feed_{time_.loop()};
  Collector collector_{time_.loop(), feed_, MappedFile::vdso().value(), {}};
  Worker worker_{{.kernel_symbols = feed_.kernel_symbols()}};
  Window window_{worker_, WallTime(1000h), time_.now()};
  Losses lost_;
};

TEST_F(Naming, KernelFramesLieAboveUserFramesAndCodeWithoutAFileKeepsItsAddress) {
  wick_count_key sample = key(WICK_KIND_CPU, {"f2", "f1"});
  sample.user_stack =
      feed_.stack({feed_.own_frame(window_test_leaf), feed_.own_frame(window_test_caller), 0x1234},
                  WICK_END_NO_FRAME_POINTER);
  feed_.add(sample, {1, 1000});
  EXPECT_THAT(only_row(),
              testing::MatchesRegex(R"(\?@\[anon\]\+0x1234;window_test_caller@window_tests[^;]*;)"
                                    R"(window_test_leaf@window_tests[^;]*;f1@\[kernel\][^;]*;f2@[^;]*; )"
                                    R"(comm=service pid=7 thread=worker tid=7 unwind=no_frame_pointer .*)"));
}

TEST_F(Naming, AWaitLosesTheSchedulersFramesAndSaysWhyItWaitedAndWhoWokeIt) {
  feed_.add(key(WICK_KIND_BLOCKED, {"schedule", "pipe_read"}, "producer"), {.amount = 5});
  EXPECT_THAT(only_row(), testing::MatchesRegex("pipe_read@[^;]*; .* wait=pipe waker=producer .*"));
}

TEST_F(Naming, AnInterruptIsTheWakerAndNotTheThreadThatItInterrupted) {
  wick_count_key wait = key(WICK_KIND_BLOCKED, {"do_nanosleep"}, "bystander");
  wait.waker_stack = feed_.stack(kernel_frames(timer_));
  feed_.add(wait, {.amount = 5});
  feed_.add(key(WICK_KIND_WAKEUP, timer_), {.amount = 5});
  const Profile& profile = drain();
  EXPECT_EQ(total(profile, "blocked", {"wait=sleep", "waker=irq:timer"}), 5);
  EXPECT_EQ(total(profile, "wakeup", {"hrtimer_wakeup@", "comm=irq:timer"}), 5);
  EXPECT_EQ(total(profile, "wakeup", {"f1@"}), 0);
  EXPECT_EQ(total(profile, "wakeup", {"pid="}), 0);
}

TEST_F(Naming, AWakeUpByAThreadThatIsNoTargetCountsOnlyInAnInterrupt) {
  for (wick_count_key wakeup :
       {key(WICK_KIND_WAKEUP, timer_), key(WICK_KIND_WAKEUP, {"try_to_wake_up", "pipe_write"})}) {
    wakeup.flags = WICK_IF_INTERRUPT;
    feed_.add(wakeup, {.amount = 5});
  }
  EXPECT_THAT(only_row(), testing::HasSubstr("interrupt=irq:timer"));
}

TEST_F(Naming, RunQueueTimeSaysWhatHadTheCpu) {
  for (const auto& [flags, amount] : {std::pair<__u16, __u64>(0, 1), {WICK_THROTTLED, 2}, {WICK_STOLEN, 4}}) {
    wick_count_key waiting = key(WICK_KIND_RUNQUEUE, {"f1"}, "hog");
    waiting.flags = flags;
    feed_.add(waiting, {.amount = amount});
  }
  const Profile& profile = drain();
  EXPECT_EQ(total(profile, "runqueue", {"preempted_by=hog"}), 1 + 2);
  EXPECT_EQ(total(profile, "runqueue", {"wait=throttled"}), 2);
  EXPECT_EQ(total(profile, "runqueue", {"preempted_by=[hypervisor]"}), 4);
}

TEST_F(Naming, CountersAndEventsGoToTheirColumnsWhichStayAfterAChange) {
  window_.change(WindowSettings{.counters = {"cycles", "page_faults"}, .events = {"cache_misses"}});
  feed_.add(key(WICK_KIND_CPU, {"f1"}), {1, 1000, {30, 4}});
  feed_.add(key(WICK_KIND_EVENT, {"f2"}), {.amount = 101});
  drain();
  window_.change(WindowSettings{.counters = {"page_faults"}});
  feed_.add(key(WICK_KIND_CPU, {"f1"}), {1, 1000, {5}});
  const Profile& profile = drain();
  EXPECT_EQ(total(profile, "cycles"), 30);
  EXPECT_EQ(total(profile, "page_faults"), 9);
  EXPECT_EQ(total(profile, "cache_misses", {"f2@"}), 101);
}

TEST_F(Naming, AnAllocationIsChargedToTheAllocatorsCaller) {
  wick_count_key block = feed_.key(WICK_KIND_HEAP);
  block.user_stack = feed_.stack({feed_.own_frame(window_test_leaf), feed_.own_frame(window_test_caller)});
  feed_.add(block, {.amount = 4096, .counters = {2}});
  const Profile& profile = drain(WICK_TRACE_HEAP);
  EXPECT_EQ(total(profile, "alloc_space", {"window_test_caller@"}), 4096);
  EXPECT_EQ(total(profile, "alloc_objects"), 2);
  EXPECT_EQ(total(profile, "alloc_space", {"window_test_leaf@"}), 0);
  EXPECT_EQ(std::ranges::count(profile.columns, "inuse_space", &Column::name), 1);
}

TEST_F(Naming, WithoutKernelSymbolsTheTimeIsKeptAndTheNamesAreCountedAsLost) {
  ASSERT_EQ(::unlink(feed_.kernel_symbols().c_str()), 0);
  feed_.add_sample({"f2", "f1"}, 1ms);
  const Profile& profile = drain();
  EXPECT_EQ(total(profile, "cpu", {"?@[kernel]+0xffffffff80000000;?@[kernel]+0xffffffff80000000;"}),
            1'000'000);
  EXPECT_GE(lost_["names"], 2U);
  EXPECT_EQ(profile.metadata.lost.at("names"), lost_["names"]);
}

TEST_F(Naming, PastItsMemoryLimitAWindowResamplesItselfAndKeepsItsTotal) {
  constexpr size_t kLimit = 1 << 20;
  window_.set_memory_limits(kLimit, SIZE_MAX);
  const uint64_t revision = window_.revision().number;
  for (int i = 0; i < 20'000; ++i)
    feed_.add_sample({"f" + std::to_string(i % 200), "f" + std::to_string(i / 200), "major"}, 1ms);
  const Profile& profile = drain();
  EXPECT_LE(window_.memory_bytes(), kLimit);
  EXPECT_GT(window_.revision().number, revision);
  EXPECT_GT(lost_["detail"], 0U);
  EXPECT_NEAR(total(profile, "cpu"), 20e9, 0.03 * 20e9);
}

TEST_F(Naming, ASuspendIsAnEpisodeJustBeforeTheNextWindow) {
  time_.pass(1s);
  drain();
  window_.note({.suspended = 1h});
  ASSERT_TRUE(window_.store([](const Profile& profile, std::string_view) { return profile.duration == 1s; }));
  EXPECT_EQ(window_.profile().start, WallTime(1001h + 1s));
  EXPECT_THAT(window_.profile().metadata.episodes,
              testing::ElementsAre(Episode{EpisodeKind::kSuspend, WallTime(1000h + 1s), 1h}));
}

}  // namespace
}  // namespace wick::test
