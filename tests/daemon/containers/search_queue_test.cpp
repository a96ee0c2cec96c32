#include "daemon/containers/search_queue.h"

#include "tests/daemon/containers/made_up_node.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

class Searches : public testing::Test {
 protected:
  std::shared_ptr<NameSlot> add(const ContainerIds& ids) {
    const auto slot = std::make_shared<NameSlot>(0s);
    return queue_.add(ids, slot, now_) ? slot : nullptr;
  }

  // The next search, which finds these names for all. Returns those that it gives up on.
  std::vector<WantedNames> search(const ContainerNames& found, std::chrono::nanoseconds cost = {}) {
    now_ = std::max(now_, queue_.next_search().value());
    SearchQueue::Batch batch = queue_.take_due(now_);
    for (WantedNames& wanted : batch.wanted) wanted.names.add(found);
    return queue_.finish(std::move(batch), cost, now_);
  }

  const SearchQueue::Time start_{100h};
  SearchQueue::Time now_ = start_;
  SearchQueue queue_;
};

TEST_F(Searches, GoOnUntilAllNamesAreThereAndKeepThoseWhoseFilesHaveGone) {
  const auto slot = add({kContainerId, kPodUid});
  search({});
  EXPECT_EQ(now_, start_);
  EXPECT_EQ(slot->wait(), nullptr);
  search({"", "web-0", "shop"});
  EXPECT_EQ(*slot->wait(), (ContainerNames{"", "web-0", "shop"}));
  search({"app"});
  EXPECT_EQ(now_, start_ + 300ms);
  EXPECT_EQ(*slot->wait(), (ContainerNames{"app", "web-0", "shop"}));
  EXPECT_FALSE(queue_.next_search());
}

TEST_F(Searches, EndForAContainerAfterMinutesAndForAGuessAtOnce) {
  add({.task = "some/cgroup"});
  EXPECT_THAT(search({}), testing::IsEmpty());
  EXPECT_FALSE(queue_.next_search());
  add({kContainerId});
  for (int i = 0; i < 10; ++i) EXPECT_THAT(search({}), testing::IsEmpty());
  EXPECT_EQ(search({}).at(0).ids.container, kContainerId);
  EXPECT_EQ(now_, start_ + 102300ms);
  EXPECT_FALSE(queue_.next_search());
}

TEST_F(Searches, CostAFixedShareOfACpuHoweverFastContainersCome) {
  int searches = 0;
  for (size_t i = 0; i < 6000; ++i, now_ += 100ms) {
    ASSERT_TRUE(add({container_id(i)}));
    if (queue_.next_search() > now_) {
      EXPECT_THAT(queue_.take_due(now_).wanted, testing::IsEmpty());
    } else {
      search({"job"}, 10ms);
      ++searches;
    }
  }
  // 0.5% of ten minutes, and of the minute that was saved up.
  EXPECT_NEAR(searches, 330, 1);
}

TEST_F(Searches, HaveLimitedRoom) {
  for (size_t i = 0; i < SearchQueue::kMostWaiting; ++i) ASSERT_TRUE(add({container_id(i)}));
  EXPECT_FALSE(add({kContainerId}));
  search({"job"});
  EXPECT_TRUE(add({kContainerId}));
}

}  // namespace
}  // namespace wick::test
