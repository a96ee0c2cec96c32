// Numbers for names, so that rows from different profiles meet and the inner loops compare no strings.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

namespace wick {

class NameTable {
 public:
  NameTable() = default;
  NameTable(const NameTable&) = delete;
  NameTable& operator=(const NameTable&) = delete;

  // Ids count up from 0.
  uint32_t id(std::string_view name) {
    if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
    const auto next = static_cast<uint32_t>(names_.size());
    ids_.emplace(names_.emplace_back(name), next);
    return next;
  }

  [[nodiscard]] const std::deque<std::string>& names() const { return names_; }

 private:
  std::deque<std::string> names_;  // A deque never moves the strings that the keys point into.
  absl::flat_hash_map<std::string_view, uint32_t> ids_;
};

}  // namespace wick
