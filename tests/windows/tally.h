// Counts what was written.
#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "tests/windows/names.h"

namespace wick {

struct Tally {
  size_t files = 0;
  size_t bytes = 0;
  size_t rows = 0;
  // Hashes of function names. The lowest bit says that it is a CPU sample's.
  std::vector<uint64_t> stacks;

  void add_rows(const Profile& profile, const Names& names) {
    rows += profile.samples.size();
    for (size_t row = 0; row < profile.samples.size(); ++row) {
      const uint64_t hash = names.stack_hash(profile.stacks[profile.samples[row].stack]);
      stacks.push_back(hash << 1 | (profile.values_of(row)[0] > 0 ? 1 : 0));
    }
  }

  void add(const Tally& other) {
    files += other.files;
    bytes += other.bytes;
    rows += other.rows;
    stacks.insert(stacks.end(), other.stacks.begin(), other.stacks.end());
  }

  void drop_repeats() {
    std::ranges::sort(stacks);
    stacks.erase(std::ranges::unique(stacks).begin(), stacks.end());
  }

  std::string json() {
    drop_repeats();
    const auto of_cpu = std::ranges::count_if(stacks, [](uint64_t hash) { return (hash & 1) != 0; });
    return fmt::format(R"({{"files": {}, "bytes": {}, "rows": {}, "cpu_stacks": {}, "other_stacks": {}}})",
                       files, bytes, rows, of_cpu, std::ssize(stacks) - of_cpu);
  }
};

}  // namespace wick
