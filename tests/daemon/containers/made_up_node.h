// A directory that stands for a node's root, with files as the kubelet and the runtimes write them.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "daemon/containers/search.h"
#include "tests/support/environment.h"

namespace wick {

inline std::ostream& operator<<(std::ostream& out, const ContainerNames& names) {
  return out << names.pod_namespace << "/" << names.pod << "/" << names.container;
}

}  // namespace wick

namespace wick::test {

inline const std::string kContainerId = "c0ffee" + std::string(58, '1');
inline const std::string kPodUid = "8d1f3c52-7a4e-4b09-9c61-2e5f0a7d3b18";

inline std::string container_id(size_t number) { return fmt::format("{:064x}", number); }

class MadeUpNode : public testing::Test {
 protected:
  // With its parents.
  std::string place(const std::string& path) {
    std::filesystem::create_directories(std::filesystem::path(root_.path() + path).parent_path());
    return root_.path() + path;
  }

  void write(const std::string& path, const std::string& text) { std::ofstream(place(path)) << text; }
  void link(const std::string& path, const std::string& target) {
    std::filesystem::create_symlink(target, place(path));
  }

  static std::string docker_file(const std::string& id, const std::string& data = "/var/lib/docker") {
    return fmt::format("{}/containers/{}/config.v2.json", data, id);
  }
  static std::string docker_config(const std::string& name) {
    return R"({"Config":{"Env":["PASSWORD=hunter2"],"Name":"no"},"Name":"/)" + name +
           R"(","MountPoints":{"/data":{"Name":"volume"}}})";
  }

  WantedNames search(const ContainerIds& ids) {
    WantedNames wanted{ids};
    search_names(root_.path(), {&wanted, 1});
    return wanted;
  }

  TempDir root_;
};

}  // namespace wick::test
