// What the daemon reads for a description, some time after the walk: here a script's lines.
#include "runtimes/late_reads.h"

#include <gmock/gmock.h>

#include "tests/runtimes/engines/made_up/v8.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

class LateReading : public testing::Test {
 protected:
  [[nodiscard]] wick_code_record record(uint64_t key, std::string_view module = "[js]") const {
    const std::array<uint64_t, 5> words = {key, WICK_V8_FUNCTION, source_, source_ - 1 + WICK_V8_STRING_DATA,
                                           5 << 8 | 1};
    const uint64_t kind = WICK_FIRST_RUNTIME + (runtime_of_module(module) - runtimes().data());
    wick_code_record record{.id = wick_code_frame(kind, 0), .size = sizeof(words)};
    std::memcpy(record.description, words.data(), sizeof(words));
    return record;
  }

  // Without a thread.
  size_t lines_now() {
    const wick_code_record script = record(1);
    std::array<uint8_t, 64> room{};
    return runtime_of_module("[js]")->read_more({script.description, script.size}, Heap::kMemory, room) / 4;
  }

  // A job holds its read until it has ended, so this returns only then.
  size_t lines_of(uint64_t key) {
    const std::shared_ptr<const LateRead> read = reads_.start(record(key));
    EXPECT_TRUE(eventually([&] { return read.use_count() == 2; }));
    return read->await().size() / 4;
  }

  void set_length(uint32_t length) { v8_.heap.put<uint32_t>(source_ - 1 + WICK_V8_STRING_LENGTH, length); }
  void join_lines() { v8_.heap.write(source_ - 1 + WICK_V8_STRING_DATA, "a b c"); }

  MadeUpV8 v8_;
  const uint64_t source_ = v8_.string("a\nb\nc");
  LateReads reads_;
};

TEST_F(LateReading, AStringWhosePlaceWasTakenHasNoLines) {
  ASSERT_EQ(lines_now(), 3);
  for (const uint32_t length : {4, 6}) {
    set_length(length);
    EXPECT_EQ(lines_now(), 0);
  }
  set_length(5);
  v8_.heap.put(source_ - 1, wick_word_at(&Heap::kMemory, v8_.undefined() - 1));
  EXPECT_EQ(lines_now(), 0);
}

TEST_F(LateReading, AStringThatIsBeingMovedStillHasItsLines) {
  v8_.heap.put(source_ - 1, v8_.string("a\nb\nc") - 1);
  EXPECT_EQ(lines_now(), 3);
}

TEST_F(LateReading, HappensOnceForAKey) {
  ASSERT_EQ(lines_of(1), 3);
  join_lines();
  const uint64_t reads = v8_.heap.reads();
  EXPECT_EQ(lines_of(1), 3);
  EXPECT_EQ(v8_.heap.reads(), reads);
  EXPECT_EQ(lines_of(2), 1);
}

TEST_F(LateReading, IsCountedAndTriedAgainAfterAFailure) {
  set_length(4);
  ASSERT_EQ(lines_of(1), 0);
  ASSERT_EQ(lines_of(1), 0);
  EXPECT_EQ(reads_.take_failures(), 1);
  set_length(5);
  EXPECT_EQ(lines_of(1), 3);
  EXPECT_EQ(reads_.take_failures(), 0);
}

TEST_F(LateReading, IsForgottenOnlyOnceNoCodeHoldsIt) {
  ASSERT_EQ(lines_of(1), 3);
  ASSERT_EQ(lines_of(2), 3);
  join_lines();
  std::shared_ptr<const LateRead> held = reads_.start(record(1));
  reads_.forget_unused();
  reads_.forget_unused();
  held.reset();
  EXPECT_EQ(lines_of(1), 3);
  EXPECT_EQ(lines_of(2), 1);
}

TEST_F(LateReading, NeedsAKeyAndARuntimeThatReads) {
  EXPECT_EQ(reads_.start(record(0)), nullptr);
  EXPECT_EQ(reads_.start(record(1, "[python]")), nullptr);
}

}  // namespace
}  // namespace wick::test
