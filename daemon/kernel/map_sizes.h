// The BPF maps whose size follows the budget. It is fixed when they are made; the table pool grows to its
// size.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace wick {

inline constexpr uint32_t kMaxFiles = 8192;

struct MapSizes {
  static constexpr size_t kBytesPerCount = 720;  // In the two maps together.

  size_t table_pool = size_t{24} << 20;  // Six million rows. libc takes 0.1 MiB of it, and LLVM 5 MiB.
  size_t ring = size_t{8} << 20;         // A power of two.
  size_t counts = 3072;

  // A power of two. Each takes 32 bytes.
  static uint32_t recent_rules(uint32_t cpus) { return std::max(8192U, std::bit_floor(cpus) * 1024); }

  // Each takes about 150 bytes.
  static uint32_t allowances(uint32_t cpus) { return 4096 + cpus * 32; }

  // About what all maps will take, with each CPU's scratch space and its share of the recent rules.
  [[nodiscard]] size_t bytes(uint32_t cpus) const {
    return table_pool + ring + counts * kBytesPerCount + (size_t{3} << 20) + cpus * (size_t{252} << 10);
  }
};

}  // namespace wick
