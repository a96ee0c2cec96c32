#include <thread>

#include "daemon/stacks/cgroup.h"
#include "tests/daemon/window/made_up_counts.h"

namespace wick::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

class ContainerRows : public CountedWindow {
 protected:
  Count in(const std::string& path, Count count) {
    Cgroup cgroup = Cgroup::at(path);
    cgroup.name_slot = slot_;
    count.cgroup = std::make_shared<const Cgroup>(std::move(cgroup));
    return count;
  }

  std::string id_ = std::string(64, 'c');
  std::string pod_ = "/kubepods/pod" + id_.substr(32) + "/" + id_;
  std::shared_ptr<NameSlot> slot_ = std::make_shared<NameSlot>(std::chrono::hours(1));
};

TEST_F(ContainerRows, TheFirstSamplesWaitForTheNames) {
  const std::jthread search([this] { slot_->set({"app", "web-0", "shop"}, true); });
  window_->add(drain_at(kStart + 1000, {in(pod_, cpu_samples(7, kStart, kStart + 10, {"f1"}))}));
  EXPECT_THAT(lines_of(window_->profile()),
              UnorderedElementsAre(AllOf(HasSubstr("container=" + id_), HasSubstr("container_name=app"),
                                         HasSubstr("pod_name=web-0"), HasSubstr("namespace=shop"))));
}

TEST_F(ContainerRows, AConfiguredLabelIsNotTakenForAMissingName) {
  slot_->set({}, true);
  window_->change(
      WindowSettings{.labels = {{"container_name", "mine"}, {"pod_name", "mine"}, {"zone", "a"}}});
  window_->add(drain_at(kStart + 1000, {in(pod_, cpu_samples(7, kStart, kStart + 10, {"f1"}))}));
  EXPECT_THAT(lines_of(window_->profile()),
              UnorderedElementsAre(AllOf(HasSubstr("zone=a"), testing::Not(HasSubstr("mine")))));
}

TEST_F(ContainerRows, ATaskOfContainerdHasItsNameForAnId) {
  slot_->set({"job"}, true);
  window_->add(drain_at(kStart + 1000, {in("/default/job", cpu_samples(7, kStart, kStart + 10, {"f1"}))}));
  EXPECT_THAT(lines_of(window_->profile()), UnorderedElementsAre(HasSubstr("container=job")));
}

TEST_F(ContainerRows, ASizeThatStaysTheSameGetsANameThatComesLate) {
  window_->change(WindowSettings{.has_processes = true});
  for (const int64_t second : {1, 2, 3}) {
    slot_->set({second == 1 ? "" : "app"}, true);
    Drain drain = drain_at(kStart + 1000 * second, {});
    drain.sizes = {in(pod_, count_of(WICK_KIND_RSS, 7, kStart, {}))};
    drain.sizes->front().value.amount = 1 << 20;
    window_->add(drain);
  }
  EXPECT_THAT(lines_of(window_->profile()),
              UnorderedElementsAre(Not(HasSubstr("container_name")), HasSubstr("container_name=app")));
}

}  // namespace
}  // namespace wick::test
