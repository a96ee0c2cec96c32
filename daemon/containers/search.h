// One search of a node's files for the names of some containers. It waits for the file system.
//
// Files that are found by a container's id come first. A list of all containers is read only if names are
// still missing, and then once for all that are wanted.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "daemon/containers/names.h"

namespace wick {

struct WantedNames {
  ContainerIds ids;
  ContainerNames names;          // Those that are known so far.
  std::optional<Error> problem;  // With a file that might have had the others.
};

// Adds what the files below `root` have. All that are wanted have the same `ids.user`. Unless that is root,
// only the user's own home is searched, with that user's rights, and gives no names of pods.
void search_names(const std::string& root, std::span<WantedNames> wanted);

}  // namespace wick
