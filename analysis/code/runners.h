// Who ran some code, and since when, by the samples in it.
#pragma once

#include <vector>

#include "profile/profile.h"
#include "symbolizer/locate/path_rights.h"

namespace wick {

struct Runners {
  // `anyone` where a sample does not say, or is of another host or from a container.
  Users users;
  // A process had another root folder, so its paths do not mean this host's files.
  bool is_contained = false;
  bool is_recorded = false;           // By Wick, which takes the paths from other users' processes.
  WallTime ran_by = WallTime::max();  // The code existed by then.

  void add(const Runners& other);
};

class SampleRunners {
 public:
  explicit SampleRunners(const Profile& profile);

  void add(const Sample& sample, Runners& runners);

 private:
  [[nodiscard]] Runners of_labels(LabelSetId labels) const;

  const Profile& profile_;
  bool is_of_this_host_;
  std::vector<std::optional<Runners>> by_labels_;
};

// `wick record` forks, and the child is still Wick until it starts the command. Nobody wants that code shown.
// By label set: whether it is of such a child.
std::vector<bool> find_launchers(const Profile& profile);

}  // namespace wick
