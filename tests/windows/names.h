// The strings, mappings, functions and locations that all made profiles share.
//
// Those profiles have their own stacks, label sets and rows, and leave the other tables empty.
#pragma once

#include "profile/profile_builder.h"

namespace wick {

using Stack = std::vector<LocationId>;

// Unlike absl's hashes, this is the same in every run.
constexpr uint64_t mix(uint64_t a, uint64_t b) {
  a = (a ^ (a >> 31) ^ (b * 0x9e3779b97f4a7c15)) * 0xbf58476d1ce4e5b9 + 1;
  return a ^ (a >> 29);
}

// Moves the names of a decoded profile into `shared`.
Profile share_names(Profile profile, ProfileBuilder& shared);

class Names {
 public:
  // Each deploy renames one in a hundred of the first `own_functions`, except in libraries and the kernel.
  Names(const Profile& shared, size_t own_functions, int64_t deploys);

  [[nodiscard]] const Profile& tables() const { return tables_; }

  // Of the location's outermost function.
  [[nodiscard]] uint64_t function_hash(LocationId location) const;
  // Equal for stacks whose functions have the same names.
  [[nodiscard]] uint64_t stack_hash(const Stack& stack) const;

  std::string encode(Profile profile);

 private:
  Profile tables_;
  std::vector<uint64_t> hashes_;  // Of each function's name.
};

}  // namespace wick
