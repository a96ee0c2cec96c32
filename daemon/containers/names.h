// What a cgroup's path says of a container, and the names that the node's files have for it.
#pragma once

#include <sys/types.h>

#include <compare>
#include <string>

namespace wick {

struct ContainerIds {
  std::string container;  // 64 hex digits.
  std::string pod;
  // Without those two: "NAMESPACE/NAME", if the path has the form that containerd gives it by default.
  std::string task;
  uid_t user = 0;  // To whom the cgroup is delegated, and who could therefore make up the rest.

  [[nodiscard]] bool is_empty() const { return container.empty() && pod.empty() && task.empty(); }
  auto operator<=>(const ContainerIds&) const = default;
};

// Empty where they are not known.
struct ContainerNames {
  std::string container;
  std::string pod;
  std::string pod_namespace;

  [[nodiscard]] bool has_all_for(const ContainerIds& ids) const {
    return (!container.empty() || (ids.container.empty() && ids.task.empty())) &&
           (!pod.empty() || ids.pod.empty());
  }

  // Takes those that it lacks.
  void add(const ContainerNames& other) {
    if (container.empty()) container = other.container;
    if (!pod.empty()) return;
    pod = other.pod;
    pod_namespace = other.pod_namespace;
  }

  bool operator==(const ContainerNames&) const = default;
};

}  // namespace wick
