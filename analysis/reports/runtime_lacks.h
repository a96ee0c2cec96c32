// Which flags the runtimes in some profiles lack, for a report to say.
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
  std::map<size_t, std::set<std::string>> processes_;  // Their names, by position in kLacks.
};

}  // namespace wick
