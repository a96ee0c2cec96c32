#include "daemon/stacks/cgroup.h"

#include <gtest/gtest.h>

namespace wick {
namespace {

const std::string kId = "3f4c1a9be2d07788c5a6b1e09d2f4a6c8e0b1d3f5a7c9e1b3d5f7a9c1e3b5d70";
const std::string kUid = "8d1f3c52-7a4e-4b09-9c61-2e5f0a7d3b18";
const std::string kPodSlice =
    "/kubepods.slice/kubepods-burstable.slice/"
    "kubepods-burstable-pod8d1f3c52_7a4e_4b09_9c61_2e5f0a7d3b18.slice/";

void expect_labels(const std::string& path, const std::string& unit, const std::string& container,
                   const std::string& pod = "") {
  const Cgroup cgroup = Cgroup::at(path);
  EXPECT_EQ(cgroup.path, path);
  EXPECT_EQ(cgroup.unit, unit) << path;
  EXPECT_EQ(cgroup.container, container) << path;
  EXPECT_EQ(cgroup.pod, pod) << path;
}

TEST(Cgroup, TheInnermostServiceOrScopeIsTheUnit) {
  EXPECT_EQ(Cgroup::at("").path, "/");
  expect_labels("/system.slice", "", "");
  expect_labels("/system.slice/nginx.service/workers", "nginx.service", "");
  expect_labels("/user.slice/user-1000.slice/session-3.scope", "session-3.scope", "");
  expect_labels("/user.slice/user-1000.slice/user@1000.service/app.slice/podman.service", "podman.service",
                "");
}

TEST(Cgroup, EachRuntimesContainerIsFound) {
  for (const char* runtime : {"docker-", "cri-containerd-", "crio-", "libpod-", "nerdctl-"}) {
    const std::string scope = runtime + kId + ".scope";
    expect_labels("/machine.slice/" + scope + "/container", scope, kId);
  }
  expect_labels("/docker/" + kId, "", kId);
  expect_labels("/libpod_parent/libpod-" + kId, "", kId);
  expect_labels("/lxc.payload.db/system.slice/cron.service", "cron.service", "db");
  expect_labels("/docker/" + std::string(64, 'a') + "/docker/" + kId, "", kId);
}

TEST(Cgroup, AMonitorOrAShortIdIsNoContainer) {
  expect_labels("/libpod-conmon-" + kId + ".scope", "libpod-conmon-" + kId + ".scope", "");
  expect_labels("/docker/" + kId.substr(1), "", "");
}

TEST(Cgroup, APodIsFoundUnderEachDriver) {
  expect_labels(kPodSlice + "crio-" + kId + ".scope", "crio-" + kId + ".scope", kId, kUid);
  expect_labels("/kubepods/besteffort/pod" + kUid + "/" + kId, "", kId, kUid);
  expect_labels(
      "/system.slice/containerd.service/kubepods-pod8d1f3c52_7a4e_4b09_9c61_2e5f0a7d3b18.slice"
      ":cri-containerd:" +
          kId,
      "containerd.service", kId, kUid);
  expect_labels("/kubepods/pod" + kId.substr(32), "", "", kId.substr(32));
}

TEST(Cgroup, OnlyRootsCgroupsCanBeOfAPodOrOfContainerd) {
  const std::string below = "/pod" + kUid + "/libpod-" + kId + ".scope";
  EXPECT_EQ(Cgroup::at(below).ids(), (ContainerIds{kId, kUid}));
  EXPECT_EQ(Cgroup::at("/user.slice/user-1000.slice/user@1000.service" + below).ids(),
            (ContainerIds{.container = kId, .user = 1000}));
  for (const std::string& outer :
       {std::string("d/d"), std::string("/lxc.payload.web"), "/docker/" + std::string(64, 'a')})
    EXPECT_TRUE(Cgroup::at(outer + below).ids().is_empty()) << outer;
  EXPECT_EQ(Cgroup::at("/default/job/init.scope").ids(), ContainerIds{.task = "default/job"});
  for (const char* path : {"/", "/init.scope", "/system.slice/ssh.service", "/lxc.payload.web/init.scope"})
    EXPECT_TRUE(Cgroup::at(path).ids().is_empty()) << path;
}

}  // namespace
}  // namespace wick
