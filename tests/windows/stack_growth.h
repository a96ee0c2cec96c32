// Makes new stacks keep appearing at the rate at which they did in a recording.
//
// By Heaps' law, n samples have about n^exponent distinct stacks. Drawing from a distribution with a Pareto
// tail gives that for any range of time, and needs no memory of what was drawn. So each real stack has
// endless numbered variants, and a stack that was seen k times is replaced by one with the chance exponent /
// k. A variant is spliced from real stacks of the same program, at functions that they share.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <random>

#include "tests/windows/recording.h"

namespace wick {

// The real stack that each variant came from, by the variant's hash.
using Origins = absl::flat_hash_map<uint64_t, uint32_t>;

class StackGrowth {
 public:
  // Stalls keep their stacks, since their pieces must agree.
  enum class Rows : uint8_t { kCpu, kWaits };

  StackGrowth(const Recording& recording, Rows rows, const Names& names);

  [[nodiscard]] double exponent() const { return exponent_; }
  [[nodiscard]] size_t distinct() const { return real_.size(); }

  // For the rows from `first_row` on, which were played from the recording.
  void vary(Profile& profile, size_t first_row, std::mt19937_64& random, Origins* origins) const;
  // Replaces the variants in a merged profile by others.
  void vary_again(Profile& profile, const Origins& origins, std::mt19937_64& random) const;

 private:
  struct RealStack {
    Stack stack;
    uint64_t group = 0;
    int64_t rows = 0;
  };
  struct Frame {
    uint32_t stack = 0;
    uint32_t depth = 0;
  };

  // Stacks are spliced only within a group: one program's rows of one kind. 0 for rows that are not varied.
  [[nodiscard]] uint64_t group_of(const Profile& profile, size_t row) const;
  [[nodiscard]] Stack variant(uint32_t real, std::mt19937_64& random) const;

  Rows rows_;
  const Names* names_;
  double exponent_ = 0;
  double scale_ = 0;  // Of the Pareto distribution.
  std::vector<RealStack> real_;
  absl::flat_hash_map<uint64_t, uint32_t> by_hash_;           // Of the group and the stack.
  absl::flat_hash_map<uint64_t, std::vector<Frame>> frames_;  // By the hash of the group and the function.
};

}  // namespace wick
