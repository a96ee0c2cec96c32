#include "analysis/query/workloads.h"

#include <gtest/gtest.h>

namespace wick::test {
namespace {

const std::string kId = "3f2a1" + std::string(59, '0');

std::string workload_of(const std::string& pod_name, const std::string& uid = "8d1f3c52-7a4e") {
  return ContainerLabels{kId, "app", uid, pod_name, "shop"}.workload("Node-1.example.com");
}

TEST(Workloads, APodIsNamedAfterItsController) {
  for (const char* pod : {"web-api-7d9f8b6c54-x2k9p", "web-api-5b8c9d7f-qwrtz", "web-api-x2k9p", "web-api-12",
                          "web-api-29384710-bx7kq", "web-api-29384710-3-bx7kq", "web-api"})
    EXPECT_EQ(workload_of(pod), "shop/web-api") << pod;
  EXPECT_EQ(workload_of("my-pgsql-0"), "shop/my-pgsql");
  EXPECT_EQ(workload_of("etl-0123456789abcdef-driver"), "shop/etl-driver");
  EXPECT_EQ(workload_of("web-cache"), "shop/web-cache");
}

TEST(Workloads, APodsNameMayHaveBeenCutInOrBeforeItsHash) {
  for (size_t size = 44; size <= 58; ++size) {
    const std::string name(size, 'o');
    EXPECT_EQ(workload_of((name + "-7d9f8b6c54-").substr(0, 58) + "x2k9p"), "shop/" + name) << size;
  }
}

TEST(Workloads, AStaticPodLosesItsNode) {
  EXPECT_EQ(workload_of("etcd-node-1", "8d1f3c527a4e"), "shop/etcd");
  EXPECT_EQ(workload_of("etcd-node-1.other.domain", "8d1f3c527a4e"), "shop/etcd");
  EXPECT_EQ(workload_of("etcd-node-1.example.com", "8d1f3c527a4e"), "shop/etcd");
}

TEST(Workloads, AContainerKeepsWhatSomeoneChoseOfItsName) {
  const auto workload = [](const std::string& name) { return ContainerLabels{kId, name}.workload("host"); };
  for (const char* name : {"web", "my_db", "shop-web-1", "redis-6379f"}) EXPECT_EQ(workload(name), name);
  for (const char* name : {"web.2.k3j4h5g6f7d8s9a0q1w2e3r4t", "web-8d1f3c52-7a4e-4b09-9c61-2e5f0a7d3b18",
                           "web_0123456789ab", "3f2a1b4c5d6e-web", "9c1e0d5a7b3f4e2a_web"})
    EXPECT_EQ(workload(name), "web") << name;
  for (const char* name : {"quirky_turing", "zen_wu3", "alpine-3f2a1", "k3j4h5g6f7d8s9a0q1w2e3r4t", ""})
    EXPECT_EQ(workload(name), "") << name;
}

}  // namespace
}  // namespace wick::test
