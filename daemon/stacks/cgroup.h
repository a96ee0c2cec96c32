// A cgroup, and what its path says about the service or container in it.
#pragma once

#include <string>

namespace wick {

// The values of four labels. Those that do not apply are empty.
struct Cgroup {
  std::string path;
  std::string unit;
  std::string container;
  std::string pod;

  // Where units or containers nest, the innermost counts.
  static Cgroup at(std::string path);
};

}  // namespace wick
