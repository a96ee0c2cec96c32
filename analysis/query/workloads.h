// What a container is an instance of: its names, less the parts that are new at each start or rollout. No
// file on a node says who owns a pod, so this goes by how controllers and runtimes make names up.
#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"

namespace wick {

// The values of a row's labels. The configuration may use the keys of the names too, so a name counts only
// beside its id.
struct ContainerLabels {
  std::string container;
  std::string container_name;
  std::string pod;
  std::string pod_name;
  std::string pod_namespace;

  static ContainerLabels of(const Profile& profile, LabelSetId labels);

  // "NAMESPACE/POD/CONTAINER", or what is known of that.
  [[nodiscard]] std::string text() const;

  // Empty if the runtime made it up.
  [[nodiscard]] std::string lasting_container_name() const;

  // "NAMESPACE/NAME" with the name of a pod's Deployment or other controller, or else the container's lasting
  // name. `host` is the node's name, with which a static pod's ends.
  [[nodiscard]] std::string workload(std::string_view host) const;
};

}  // namespace wick
