#include "daemon/stacks/thread_names.h"

#include <gtest/gtest.h>

#include <bit>

namespace wick::test {
namespace {

class WholeThreadNames : public testing::Test {
 protected:
  void tell(const wick_count_key& key, std::string_view bytes, uint64_t width = 1) {
    const auto words = std::bit_cast<std::array<__u64, 2>>(key.thread);
    const uint64_t header = width << 32 | bytes.size();
    record_.id = wick_thread_id(key.pid, key.tid, words.data());
    record_.size = 8 + (bytes.size() + 7) / 8 * 8;
    std::memcpy(record_.description, &header, sizeof(header));
    std::ranges::copy(bytes, &record_.description[sizeof(header)]);
    names_.add(record_);
  }

  std::string name_of(const wick_count_key& key) {
    const auto name = names_.use(key);
    return name ? *name : "unknown";
  }

  void pass(int epochs) {
    while (epochs-- > 0) names_.forget_unused();
  }

  static constexpr wick_count_key kThread{.pid = 10, .tid = 11, .thread = "http-nio-8080-e"};
  wick_code_record record_{};
  ThreadNames names_;
};

TEST_F(WholeThreadNames, BelongToOneThreadWhileItKeepsItsKernelName) {
  tell(kThread, "http-nio-8080-exec-1");
  EXPECT_EQ(name_of(kThread), "http-nio-8080-exec-1");
  EXPECT_EQ(name_of({.pid = 10, .tid = 12, .thread = "http-nio-8080-e"}), "unknown");
  EXPECT_EQ(name_of({.pid = 20, .tid = 11, .thread = "http-nio-8080-e"}), "unknown");
  EXPECT_EQ(name_of({.pid = 10, .tid = 11, .thread = "http-nio-8080-x"}), "unknown");
  tell(kThread, "http-nio-8080-exec-2");
  EXPECT_EQ(name_of(kThread), "http-nio-8080-exec-2");
}

TEST_F(WholeThreadNames, BecomePrintableUtf8) {
  tell(kThread, "caf\xe9\n");
  EXPECT_EQ(name_of(kThread), "café\\n");
  tell(kThread, "\xc0\x03\x2e\x20", 2);
  EXPECT_EQ(name_of(kThread), "π\\u202e");
}

TEST_F(WholeThreadNames, LastWhileTheyAreUsed) {
  tell(kThread, "worker");
  for (int round = 0; round < 3; ++round) {
    pass(15);
    EXPECT_EQ(name_of(kThread), "worker");
  }
  pass(30);
  EXPECT_EQ(name_of(kThread), "unknown");
}

TEST_F(WholeThreadNames, AFloodIsCutOffAndSoonForgotten) {
  for (uint32_t tid = 1; tid <= 40'000; ++tid) tell({.tid = tid}, "worker");
  EXPECT_EQ(name_of({.tid = 1}), "worker");
  EXPECT_EQ(name_of({.tid = 40'000}), "unknown");
  pass(2);
  tell(kThread, "later");
  EXPECT_EQ(name_of(kThread), "later");
}

}  // namespace
}  // namespace wick::test
