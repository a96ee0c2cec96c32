#include "analysis/query/read_cache.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace wick {
namespace {

std::shared_ptr<const int> one() { return std::make_shared<int>(1); }

TEST(ReadCache, KeepsWhatWasAskedForLastWithinItsLimit) {
  ReadCache cache(100);
  cache.get<int>("a", 40, one);
  cache.get<int>("b", 40, one);
  EXPECT_TRUE(cache.find<int>("a"));
  cache.get<int>("c", 40, one);
  EXPECT_TRUE(cache.get<int>("too large", 101, one));
  EXPECT_FALSE(cache.find<int>("too large"));
  EXPECT_FALSE(cache.find<int>("b"));
  EXPECT_TRUE(cache.find<int>("a") && cache.find<int>("c"));
}

TEST(ReadCache, ThreadsThatAskAtOnceShareOneDecoding) {
  ReadCache cache(100);
  std::atomic<int> made = 0;
  const auto ask = [&] {
    const auto make = [&made] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return std::make_shared<const int>(++made);
    };
    EXPECT_EQ(*cache.get<int>("a", 1, make), 1);
  };
  const std::array<std::jthread, 3> threads{std::jthread(ask), std::jthread(ask), std::jthread(ask)};
}

}  // namespace
}  // namespace wick
