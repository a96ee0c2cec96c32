// A cgroup, and what its path says about the service or container in it.
#pragma once

#include <memory>
#include <string>

#include "daemon/containers/name_slot.h"

namespace wick {

// The values of its labels. Those that do not apply are empty.
struct Cgroup {
  std::string path;
  std::string unit;
  std::string container;
  std::string pod;
  std::shared_ptr<const NameSlot> name_slot;

  // Where units or containers nest, the innermost counts.
  static Cgroup at(std::string path);

  // What to look up for `name_slot`.
  [[nodiscard]] ContainerIds ids() const;

  // For the window's thread, since it waits a moment for a new container's. Null without any.
  [[nodiscard]] std::shared_ptr<const ContainerNames> names() const {
    return name_slot ? name_slot->wait() : nullptr;
  }
};

}  // namespace wick
