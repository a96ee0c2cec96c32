#include <sys/stat.h>

#include "daemon/containers/node_files.h"
#include "tests/daemon/containers/made_up_node.h"

namespace wick::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const ContainerIds kInPod{kContainerId, kPodUid};
const ContainerNames kPodNames{"app", "web-0", "shop"};
const std::string kTasks = "/io.containerd.runtime.v2.task/";
const std::string kStorage = "/var/lib/containers/storage/overlay-containers/";

std::string list_of(const std::string& name) {
  return R"([{"id":"other","names":["not-this"]},{"names":["nameless"]},{"id":")" + kContainerId +
         R"(","names":[")" + name + R"(","alias"],"flags":{"id":"inner"}}])";
}

class Layouts : public MadeUpNode {};

TEST_F(Layouts, TheKubeletsLogsNameAPodAndItsContainerEvenAfterTheyHaveEnded) {
  write("/var/log/pods/shop_web-0_" + kPodUid + "/app/0.log", "");
  write("/var/log/pods/other_pod_1234/app/0.log", "");
  EXPECT_EQ(search({.pod = kPodUid}).names, (ContainerNames{"", "web-0", "shop"}));
  EXPECT_EQ(search(kInPod).names, (ContainerNames{"", "web-0", "shop"}));
  link("/var/log/containers/web-0_shop_side-car-" + kContainerId + ".log", "/gone");
  link("/var/log/containers/web-0_shop_app-" + container_id(1) + ".log", "/gone");
  EXPECT_EQ(search(kInPod).names, (ContainerNames{"side-car", "web-0", "shop"}));
}

TEST_F(Layouts, ContainerdsBundleIsFoundInEachStateDirectory) {
  write("/etc/containerd/config.toml", "# state = \"/no\"\nstate = '/fast/state'\n[grpc]\nstate = \"/no\"\n");
  for (const std::string state : {"/run/containerd", "/run/k3s/containerd", "/fast/state"}) {
    write(state + kTasks + "k8s.io/" + kContainerId + "/config.json",
          R"({"process":{"env":["A=b"]},"annotations":{"io.kubernetes.cri.container-name":"app",)"
          R"("io.kubernetes.cri.container-type":"container","io.kubernetes.cri.sandbox-name":"web-0",)"
          R"("io.kubernetes.cri.sandbox-namespace":"shop"}})");
    EXPECT_EQ(search(kInPod).names, kPodNames) << state;
    std::filesystem::remove_all(root_.path() + state);
  }
}

TEST_F(Layouts, ContainerdHasSandboxesAndTheContainersOfNerdctlAndCtr) {
  const std::string tasks = "/run/containerd" + kTasks;
  write(tasks + "k8s.io/" + kContainerId + "/config.json",
        R"({"annotations":{"io.kubernetes.cri.container-type":"sandbox"}})");
  write(tasks + "default/" + container_id(1) + "/config.json", R"({"annotations":{"nerdctl/name":"cache"}})");
  write(tasks + "default/job/config.json", "{}");
  EXPECT_EQ(search(kInPod).names.container, "POD");
  EXPECT_EQ(search({container_id(1)}).names, ContainerNames{"cache"});
  EXPECT_EQ(search({.task = "default/job"}).names, ContainerNames{"job"});
  EXPECT_EQ(search({.task = "k8s.io/job"}).names, ContainerNames());
}

TEST_F(Layouts, CrioHasABundleAndAList) {
  write(kStorage + "containers.json", list_of("k8s_listed_web-0_shop_" + kPodUid + "_0"));
  EXPECT_EQ(search(kInPod).names, (ContainerNames{"listed", "web-0", "shop"}));
  EXPECT_EQ(search({kContainerId, "another-pod"}).names, ContainerNames());
  write("/run/containers/storage/overlay-containers/" + kContainerId + "/userdata/config.json",
        R"({"annotations":{"io.kubernetes.container.name":"app","io.kubernetes.pod.name":"web-0",)"
        R"("io.kubernetes.pod.namespace":"shop"}})");
  EXPECT_EQ(search(kInPod).names, kPodNames);
}

TEST_F(Layouts, DockersDataMayHaveMovedByASettingOrALink) {
  write(docker_file(kContainerId, "/data/linked"), docker_config("linked"));
  link("/var/lib/docker", "/data/linked");
  EXPECT_EQ(search({kContainerId}).names, ContainerNames{"linked"});
  write("/etc/docker/daemon.json", R"({"data-root": "/srv/docker"})");
  write(docker_file(kContainerId, "/srv/docker"), docker_config("k8s_app_web-0_shop_" + kPodUid + "_2"));
  EXPECT_EQ(search(kInPod).names, kPodNames);
}

TEST_F(Layouts, PodmanHasTwoListsForEachDriver) {
  write("/etc/containers/storage.conf", "[storage]\ndriver = \"btrfs\"\ngraphroot = \"/pool\"\n");
  for (const std::string& file : {kStorage + "containers.json", kStorage + "volatile-containers.json",
                                  std::string("/pool/btrfs-containers/containers.json")}) {
    write(file, list_of("web_1"));
    EXPECT_EQ(search({kContainerId}).names, ContainerNames{"web_1"}) << file;
    std::filesystem::remove(root_.path() + file);
  }
  EXPECT_FALSE(search({kContainerId}).problem);
}

TEST_F(Layouts, OneSearchNamesAllOfALongList) {
  std::vector<WantedNames> wanted;
  std::string list = "[{}";
  for (size_t i = 0; i < 300; ++i) {
    wanted.push_back({{container_id(i)}});
    list += fmt::format(R"(,{{"id":"{}","names":["job{}"]}})", container_id(i), i);
  }
  write(kStorage + "containers.json", list + "]");
  search_names(root_.path(), wanted);
  for (size_t i = 0; i < wanted.size(); ++i) EXPECT_EQ(wanted[i].names.container, fmt::format("job{}", i));
}

TEST_F(Layouts, AUsersContainerIsSearchedForInTheirHomeAloneAndWithTheirRights) {
  WICK_NEEDS_ROOT();
  const ContainerIds ids{.container = kContainerId, .user = 4321};
  write(docker_file(kContainerId), docker_config("roots"));
  write("/etc/passwd", "root:x:0:0::/root:/bin/sh\n");
  EXPECT_THAT(search(ids).problem.value().message, HasSubstr("no home directory for user 4321"));
  write("/etc/passwd", "root:x:0:0::/root:/bin/sh\nalice:x:4321:4321:A:/home/alice:/bin/sh\n");
  EXPECT_EQ(search(ids).names, ContainerNames());

  const std::string list = "/home/alice/.local/share/containers/storage/vfs-containers/containers.json";
  write(list, list_of("hers"));
  EXPECT_EQ(search(ids).names, ContainerNames{"hers"});
  ::chmod(place(list).c_str(), 0600);
  EXPECT_THAT(search(ids).problem.value().message, HasSubstr("Permission denied"));
}

class BadFiles : public MadeUpNode {
 protected:
  // It is removed afterwards.
  std::string problem() {
    const WantedNames found = search({kContainerId});
    EXPECT_EQ(found.names, ContainerNames());
    std::filesystem::remove(place(file_));
    return found.problem.value_or(Error()).message;
  }

  std::string file_ = docker_file(kContainerId);
};

TEST_F(BadFiles, OnlyARegularFileOfALimitedSizeIsRead) {
  ASSERT_EQ(::mkfifo(place(file_).c_str(), 0600), 0);
  EXPECT_THAT(problem(), HasSubstr("config.v2.json: it is not a regular file"));
  write(file_, docker_config("web") + std::string(NodeFiles::kMostBytes, ' '));
  EXPECT_THAT(problem(), HasSubstr("larger than 8 MiB"));
}

TEST_F(BadFiles, NoLinkIsFollowedBelowADataDirectoryOrOutOfTheRoot) {
  write("/var/lib/docker/other.json", docker_config("other"));
  link(file_, "../../other.json");
  EXPECT_THAT(problem(), HasSubstr("behind a symbolic link"));

  const TempDir outside;
  write(file_, docker_config("outside"));
  std::filesystem::rename(place("/var/lib/docker"), outside / "docker");
  link("/var/lib/docker", outside / "docker");
  EXPECT_EQ(search({kContainerId}).names, ContainerNames());
}

TEST_F(BadFiles, ADamagedFileGivesAReasonThatQuotesNothing) {
  write(file_, R"({"Name":"/web","Env":"hunter2)");
  EXPECT_THAT(problem(), testing::AllOf(HasSubstr("it is not JSON"), Not(HasSubstr("hunter2"))));
  write(file_, std::string(1'000'000, '['));
  EXPECT_THAT(problem(), HasSubstr("nested too deeply"));
  for (const std::string name : {"\\u001b[2J", "<b>", "a b", "a\\n", "-a", "../a"}) {
    write(file_, docker_config(name));
    EXPECT_THAT(problem(), HasSubstr("a name that no runtime allows")) << name;
  }
  write(file_, docker_config(std::string(254, 'a')));
  EXPECT_THAT(problem(), HasSubstr("a name that no runtime allows"));
}

TEST_F(BadFiles, OneRuntimesDamageDoesNotHideAnothersName) {
  write("/etc/docker/daemon.json", "{");
  write(file_, "");
  write(kStorage + "containers.json", list_of("web"));
  EXPECT_EQ(search({kContainerId}).names, ContainerNames{"web"});
}

}  // namespace
}  // namespace wick::test
