// Adds profiles up, one at a time, so that only the sum stays in memory.
//
// The sum has every column of any input, matched by name and unit, and spans from the first start to the
// last end. Time in between that no input covers becomes a `gap`. The default column and the period are the
// first input's.
#pragma once

#include <set>
#include <string>

#include "profile/profile.h"
#include "profile/profile_builder.h"

namespace wick {

class ProfileMerger {
 public:
  void add(const Profile& profile);
  Profile finish() &&;

 private:
  void add_header(const Profile& profile);

  ProfileBuilder builder_{std::vector<Column>()};
  std::set<std::string> hosts_;
  std::set<std::string> kernels_;
  std::set<std::string> cpu_models_;
  std::vector<Episode> spans_;
};

}  // namespace wick
