#include "daemon/stacks/collector.h"

#include <gmock/gmock.h>

#include "daemon/stacks/cgroup.h"
#include "tests/daemon/made_up/made_up_feed.h"
#include "tests/daemon/made_up/stepped_loop.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

void some_function() {}

class Collecting : public testing::Test {
 protected:
  Drain drain(std::optional<Scan> scan = {}) {
    std::optional<Drain> result;
    collector_.drain(scan, {}, [&result](Drain drain) { result = std::move(drain); });
    time_.await([&result] { return result.has_value(); });
    return std::move(*result);
  }

  std::vector<Count> credit() {
    time_.pass(100ms);
    return drain(Scan::kCredit).counts;
  }

  void add_sample(uint64_t user_stack) {
    wick_count_key key = feed_.key(WICK_KIND_CPU);
    key.user_stack = user_stack;
    feed_.add(key, {1, 1000});
  }

  // As the kernel side sends a walk that has stopped in a file without a table.
  uint64_t unfinished_walk() {
    constexpr uint64_t kId = 1000;
    constexpr uint64_t kBase = 0x10000000;
    const uint64_t frame = feed_.own_frame(some_function);
    feed_.send(wick_mappings_record{.type = WICK_RECORD_MAPPINGS,
                                    .count = 1,
                                    .stack = kId,
                                    .walk = {.pc = kBase + (frame & UINT32_MAX)},
                                    .mappings = {{kBase, 2 * kBase, 0, MadeUpFeed::kOwnProgram}}});
    feed_.send(wick_stack_record{WICK_RECORD_STACK, feed_.epoch, kId, 1, WICK_END_NOT_YET, {frame}});
    return kId;
  }

  SteppedLoop time_;
  MadeUpFeed feed_{time_.loop()};
  Collector collector_{time_.loop(), feed_, MappedFile::vdso().value(), {}};
};

TEST_F(Collecting, ACgroupGetsItsContainersNames) {
  Collector naming(time_.loop(), feed_, MappedFile::vdso().value(), {},
                   [](std::span<WantedNames> wanted) { wanted[0].names.container = wanted[0].ids.task; });
  feed_.send(wick_cgroup_record{WICK_RECORD_CGROUP, 0, 44, 12, 1, "job\0default"});
  const std::shared_ptr<const Cgroup> cgroup = naming.look_up({.key = {.cgroup = 44}}).cgroup;
  ASSERT_TRUE(eventually([&] { return cgroup->names() != nullptr; }));
  EXPECT_EQ(cgroup->names()->container, "default/job");
}

TEST_F(Collecting, ACountGetsTheStackFileAndCgroupBehindItsIds) {
  feed_.send(wick_cgroup_record{WICK_RECORD_CGROUP, 0, 44, 25, 1, "web.service\0system.slice"});
  const Frames frames = {feed_.own_frame(some_function), 0x1234};
  wick_count_key key = feed_.key(WICK_KIND_CPU);
  key.user_stack = feed_.stack(frames);
  key.program = MadeUpFeed::kOwnProgram;
  key.cgroup = 44;
  feed_.add(key, {1, 1000});

  const Count count = drain().counts.at(0);
  EXPECT_EQ(count.user->frames, frames);
  EXPECT_THAT(count.user->files, testing::ElementsAre(count.program));
  EXPECT_THAT(count.program->path(), testing::EndsWith("/stacks_tests"));
  EXPECT_EQ(count.cgroup->path, "/system.slice/web.service");
  EXPECT_EQ(count.kernel, nullptr);
  EXPECT_EQ(count.why_broken(), "");
}

TEST_F(Collecting, AStackThatNeverArrivedKeepsItsCountAndSaysWhy) {
  add_sample(WICK_LOST_STACK);
  EXPECT_EQ(drain().counts.at(0).why_broken(), "ring_full");
}

TEST_F(Collecting, AStackIsKnownUntilTheDrainThatEndsItsEpoch) {
  const uint64_t stack = feed_.stack({0x1234});
  time_.pass(29s);
  drain();
  EXPECT_EQ(feed_.epoch, 0U);
  time_.pass(2s);
  add_sample(stack);
  EXPECT_EQ(drain().counts.at(0).why_broken(), "");
  EXPECT_EQ(feed_.epoch, 1U);
  add_sample(stack);
  EXPECT_EQ(drain().counts.at(0).why_broken(), "ring_full");
}

TEST_F(Collecting, TooManyStacksOrAnEvictionEndTheEpochEarly) {
  collector_.set_limits({.epoch_stacks = 10'000});
  for (uint64_t frame = 1; frame < 1000; ++frame) feed_.stack({frame});
  drain();
  drain();
  EXPECT_EQ(feed_.epoch, 1U);
  collector_.evict();
  drain();
  EXPECT_EQ(feed_.epoch, 2U);
}

TEST_F(Collecting, ADrainWaitsForItsTableAndLaterOnesWaitBehindIt) {
  std::vector<Drain> drains;
  const auto keep = [&drains](Drain drain) { drains.push_back(std::move(drain)); };
  add_sample(unfinished_walk());
  collector_.drain({}, {}, keep);
  collector_.drain({}, {}, keep);
  EXPECT_TRUE(drains.empty());
  time_.await([&drains] { return drains.size() == 2; });
  EXPECT_EQ(feed_.published[MadeUpFeed::kOwnProgram].state, WICK_TABLE_READY);
  EXPECT_NE(drains[0].counts.at(0).why_broken(), "table_not_ready");
  EXPECT_TRUE(drains[1].counts.empty());
}

TEST_F(Collecting, WhenTooManyCountsWaitForATableTheirWalksEnd) {
  collector_.set_limits({.held_counts = 0});
  std::vector<Drain> drains;
  const auto keep = [&drains](Drain drain) { drains.push_back(std::move(drain)); };
  add_sample(unfinished_walk());
  collector_.drain({}, {}, keep);
  collector_.drain({}, {}, keep);
  ASSERT_EQ(drains.size(), 2U);
  EXPECT_EQ(drains[0].counts.at(0).why_broken(), "table_not_ready");
}

TEST_F(Collecting, AFileIsWithdrawnTwoMinutesAfterItsLastSample) {
  feed_.own_frame(some_function);
  time_.go_to(time_.now() + 119s);
  drain();
  EXPECT_EQ(feed_.withdrawn, 0U);
  time_.go_to(time_.now() + 2s);
  drain();
  EXPECT_EQ(feed_.withdrawn, 1U);
  drain();
  EXPECT_EQ(collector_.files().use(MadeUpFeed::kOwnProgram), nullptr);
}

TEST_F(Collecting, ThreadsThatWaitInOnePlaceShareTheirKernelStack) {
  feed_.begin_wait(8, {"futex_wait"});
  feed_.begin_wait(9, {"futex_wait"});
  const std::vector<Count> counts = credit();
  EXPECT_EQ(counts.at(0).kernel->frames, kernel_frames({"futex_wait"}));
  EXPECT_EQ(counts.at(0).kernel, counts.at(1).kernel);
}

TEST_F(Collecting, AWaitThatBeganBetweenTheScansDoesNotGetTheStackOfTheOneBefore) {
  feed_.begin_wait(9, {"futex_wait"});
  credit();
  time_.pass(1s);
  feed_.begin_wait(9, {"pipe_read"});
  feed_.open_waits[9].is_described = true;
  const Count count = credit().at(0);
  EXPECT_EQ(count.kernel, nullptr);
  EXPECT_EQ(count.why_broken(), "stack_not_read");
}

TEST_F(Collecting, AWaitKeepsItsStackOverTwoScansThatMissItButNoMore) {
  feed_.begin_wait(9, {"futex_wait"});
  credit();
  const auto stack_after = [this](int missed) {
    feed_.open_waits[9].is_skipped = true;
    for (int scan = 0; scan < missed; ++scan) credit();
    feed_.open_waits[9].is_skipped = false;
    return credit().at(0).kernel;
  };
  EXPECT_NE(stack_after(2), nullptr);
  EXPECT_EQ(stack_after(3), nullptr);
}

TEST_F(Collecting, ASnapshotIsApartFromTheCountsAndLeavesTheTimeToBeCredited) {
  feed_.begin_wait(9, {"futex_wait"});
  time_.pass(300ms);
  const Drain asked = drain(Scan::kSnapshot);
  EXPECT_TRUE(asked.counts.empty());
  EXPECT_EQ(asked.open.value().at(0).value.amount, 300'000'000U);
  EXPECT_EQ(credit().at(0).value.amount, 400'000'000U);
}

TEST_F(Collecting, ACrowdOfOpenWaitsIsDividedAmongTheStacksThatWereReadAndCounted) {
  for (uint32_t tid = 10; tid < 112; ++tid) {
    feed_.begin_wait(tid, {tid == 10 ? "pipe_read" : "futex_wait"});
    feed_.open_waits[tid].is_crowded = tid >= 12;
  }
  time_.pass(1s);
  const Drain credited = drain(Scan::kCredit);
  ASSERT_EQ(credited.counts.size(), 4U);
  EXPECT_EQ(credited.lost.at("crowded_waits"), 100U);
  for (const size_t read : {0, 1}) {
    const Count& sum = credited.counts[2 + read];
    EXPECT_EQ(sum.kernel, credited.counts[read].kernel);
    EXPECT_EQ(sum.value.amount, 50'000'000'000U);
    EXPECT_EQ(sum.stall.end - sum.stall.from, 1'000'000'000U);
    EXPECT_EQ(sum.stall.began, 0U);
    EXPECT_EQ(sum.key.tid, 0U);
  }
}

TEST_F(Collecting, ThinnedStallsTakeTheStackOfTheLastOneKeptAtTheirPlaceIfThatIsRecent) {
  const auto thinned_at = [this](uint64_t place) {
    wick_count_key key = feed_.key(WICK_KIND_BLOCKED);
    key.flags = WICK_THINNED;
    key.user_stack = place;
    feed_.add(key, {.amount = 1000});
    return drain().counts.back();
  };
  feed_.add_stall({"futex_wait"}, 60ms, 1);
  feed_.add_stall({"pipe_read"}, 60ms, 2);
  EXPECT_EQ(thinned_at(1).kernel->frames, kernel_frames({"futex_wait"}));
  time_.go_to(time_.now() + 40s);  // Into another epoch.
  EXPECT_EQ(thinned_at(2).kernel->frames, kernel_frames({"pipe_read"}));
  EXPECT_EQ(thinned_at(2).why_broken(), "");
  EXPECT_EQ(thinned_at(3).why_broken(), "stack_not_read");
  time_.go_to(time_.now() + 40s);
  EXPECT_EQ(thinned_at(2).why_broken(), "stack_not_read");
}

TEST(Announced, AThingThatComesLateFromTheEpochBeforeIsNotForgotten) {
  Announced<int> things;
  things.add(1, 0, std::make_shared<int>(10), 4);
  things.add(1, UINT32_MAX, std::make_shared<int>(10), 4);
  things.add(2, UINT32_MAX, std::make_shared<int>(20), 4);
  things.forget_other_epochs(0);
  EXPECT_NE(things.find(1), nullptr);
  EXPECT_EQ(things.find(2), nullptr);
  EXPECT_EQ(things.bytes(), 4U);
}

}  // namespace
}  // namespace wick::test
