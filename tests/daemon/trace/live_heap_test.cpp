#include "daemon/trace/live_heap.h"

#include <gtest/gtest.h>
#include <unistd.h>

namespace wick {
namespace {

const uint64_t kPage = ::getpagesize();

// Bytes and objects, by stack id.
using Live = std::map<uint64_t, std::pair<uint64_t, uint64_t>>;

class LiveMemory : public testing::Test {
 protected:
  void note_stack(uint64_t stack) { heap_.note(Count{.key = {.user_stack = stack, .kind = WICK_KIND_HEAP}}); }

  void allocate(uint32_t program, uint64_t stack, uint64_t bytes) {
    note_stack(stack);
    blocks_.push_back({program, {stack, bytes, 1}});
  }

  // In pages, for program 1.
  void map(uint64_t stack, uint64_t first, uint64_t pages) {
    note_stack(stack);
    heap_.note(wick_trace_record{
        .what = WICK_MAPPED, .program = 1, .address = first * kPage, .size = pages * kPage, .stack = stack});
  }
  void unmap(uint64_t first, uint64_t bytes, uint32_t program = 1) {
    heap_.note(wick_trace_record{
        .what = WICK_UNMAPPED, .program = program, .old_address = first * kPage, .old_size = bytes});
  }

  Live end(uint32_t ended) {
    Live live;
    for (const Count& count : heap_.take([ended](uint32_t program) { return program == ended; })) {
      EXPECT_EQ(count.key.kind, WICK_KIND_LIVE_HEAP);
      live[count.key.user_stack] = {count.value.amount, count.value.counters[WICK_HOW_MANY]};
    }
    return live;
  }

  std::vector<std::pair<uint32_t, wick_block>> blocks_;
  LiveHeap heap_{[this](const auto& take) {
    std::erase_if(blocks_, [&](const auto& block) { return take(block.first, block.second); });
  }};
};

TEST_F(LiveMemory, IsReportedOnceAndOnlyWhenItsProgramEnds) {
  allocate(1, 10, 100);
  allocate(1, 10, 50);
  allocate(2, 20, 7);
  map(11, 100, 2);
  EXPECT_EQ(end(3), Live());
  EXPECT_EQ(end(1), (Live{{10, {150, 2}}, {11, {2 * kPage, 1}}}));
  EXPECT_EQ(end(1), Live());
  EXPECT_EQ(end(2), (Live{{20, {7, 1}}}));
}

TEST_F(LiveMemory, UnmappingTakesWholePagesOutOfTheMiddleAndAcrossRegions) {
  map(10, 100, 10);
  map(11, 110, 10);
  unmap(102, 1);
  unmap(108, 5 * kPage);
  unmap(100, 20 * kPage, 2);
  EXPECT_EQ(end(1), (Live{{10, {7 * kPage, 2}}, {11, {7 * kPage, 1}}}));
}

TEST_F(LiveMemory, AMappingReplacesWhatWasThereAndARemappingKeepsItsOwner) {
  map(10, 100, 4);
  map(11, 100, 3);
  heap_.note(wick_trace_record{.what = WICK_REMAPPED,
                               .program = 1,
                               .address = 500 * kPage,
                               .size = 9 * kPage,
                               .old_address = 100 * kPage,
                               .old_size = 3 * kPage,
                               .stack = 12});
  EXPECT_EQ(end(1), (Live{{10, {kPage, 1}}, {11, {9 * kPage, 1}}}));
}

TEST_F(LiveMemory, ABlockWhoseCountWasLostKeepsItsBytesAndSaysSo) {
  blocks_.push_back({1, {10, 64, 1}});
  const Count count = heap_.take([](uint32_t) { return true; }).at(0);
  EXPECT_EQ(count.value.amount, 64U);
  EXPECT_EQ(count.why_broken(), "ring_full");
}

TEST_F(LiveMemory, StacksWithoutLivingBlocksAreForgotten) {
  allocate(1, 10, 64);
  for (uint64_t stack = 100; stack < 5000; ++stack) note_stack(stack);
  EXPECT_TRUE(heap_.has_grown());
  end(2);
  EXPECT_FALSE(heap_.has_grown());
  EXPECT_EQ(end(1), (Live{{10, {64, 1}}}));
}

}  // namespace
}  // namespace wick
