// Which processes in some profiles have the label `jit_lacks`, and what that means, for a report's header.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>

#include "profile/profile.h"

namespace wick {

class RuntimeLacks {
 public:
  void add(const Profile& profile);

  [[nodiscard]] bool empty() const { return processes_.empty(); }
  [[nodiscard]] std::string text() const;

  // [{name, processes, effect, fix}]
  [[nodiscard]] nlohmann::json json() const;

 private:
  std::map<std::string, std::set<std::string>> processes_;  // Their names, by what they lack.
};

}  // namespace wick
