// What the viewer's menus offer, and what served and saved viewers have in common.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

// For how many copies of a function the viewer gets instructions. An inlined one can have hundreds.
inline constexpr size_t kViewerListings = 8;

// The message and the fix.
inline std::string one_line(const Error& error) {
  return error.fix.empty() ? error.message : error.message + "; " + error.fix;
}

class Contents {
 public:
  void add(const Profile& profile);

  // As `columns`, `labels` and `hosts`.
  void add_to(nlohmann::json& fields) const;

 private:
  std::set<std::string> columns_;
  std::set<std::string> labels_;
  std::set<std::string> hosts_;
};

}  // namespace wick
