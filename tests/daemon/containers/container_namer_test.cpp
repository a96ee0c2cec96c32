#include "daemon/containers/container_namer.h"

#include <future>

#include "tests/daemon/containers/made_up_node.h"

namespace wick::test {
namespace {

std::string name_in(const std::shared_ptr<const NameSlot>& slot) {
  return eventually([&] { return slot->wait() != nullptr; }) ? slot->wait()->container : "";
}

void name_all(std::span<WantedNames> wanted) {
  for (WantedNames& one : wanted) one.names.container = "job";
}

class Naming : public MadeUpNode {};

TEST_F(Naming, ANameComesFromTheSecondRootAndOutlastsItsFile) {
  write("/node" + docker_file(kContainerId), docker_config("web"));
  ContainerNamer namer(search_in({root_.path(), root_ / "node"}));
  EXPECT_EQ(name_in(namer.find({kContainerId})), "web");
  std::filesystem::remove_all(root_ / "node");
  EXPECT_EQ(name_in(namer.find({kContainerId})), "web");
  EXPECT_EQ(namer.find({}), nullptr);
}

TEST_F(Naming, ANameMayComeAfterTheFirstSearch) {
  ContainerNamer namer([searches = 0](std::span<WantedNames> wanted) mutable {
    if (++searches > 1) name_all(wanted);
  });
  EXPECT_EQ(name_in(namer.find({kContainerId})), "job");
}

TEST_F(Naming, ATaskThatWasMissedIsSoughtAgainAtItsNextStart) {
  std::atomic<bool> has_bundle = false;
  ContainerNamer namer([&](std::span<WantedNames> wanted) {
    if (has_bundle) name_all(wanted);
  });
  const ContainerIds task{.task = "default/job"};
  const auto missed = namer.find(task, 7);
  ASSERT_TRUE(eventually([&] { return missed->has_found_nothing(); }));
  has_bundle = true;
  EXPECT_EQ(namer.find(task, 7), missed);
  EXPECT_EQ(name_in(namer.find(task, 8)), "job");
}

TEST_F(Naming, AUsersSearchThatHangsHoldsUpNobodyElse) {
  std::promise<void> release;
  ContainerNamer namer([released = release.get_future().share()](std::span<WantedNames> wanted) {
    if (wanted[0].ids.user == 1000) released.wait();
    name_all(wanted);
  });
  const auto stuck = namer.find({.container = kContainerId, .user = 1000});
  EXPECT_EQ(name_in(namer.find({.container = kContainerId, .user = 1001})), "job");
  EXPECT_EQ(name_in(namer.find({kContainerId})), "job");
  EXPECT_EQ(stuck->wait(), nullptr);
  release.set_value();
}

TEST_F(Naming, OnlyTheNamesInRecentUseAreRemembered) {
  ContainerNamer namer(name_all);
  const auto idle = namer.find({kContainerId});
  const auto busy = namer.find({.pod = kPodUid});
  for (size_t i = 0; i < ContainerNamer::kMostRemembered; ++i) {
    const auto slot = namer.find({container_id(i)});
    if (i % 1000 == 0) name_in(slot);
    ASSERT_EQ(namer.find({.pod = kPodUid}), busy);
  }
  EXPECT_NE(namer.find({kContainerId}), idle);
}

}  // namespace
}  // namespace wick::test
