// Ratios of two counters, such as instructions per cycle, for profiles that have both.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "profile/profile.h"

namespace wick {

struct Ratio {
  std::string_view name;
  std::string_view numerator;
  std::array<std::string_view, 2> denominators;  // perf's names for one counter.
  bool is_share = false;
};

inline constexpr std::array<Ratio, 6> kKnownRatios{{
    {"ipc", "instructions", {"cycles", "cpu_cycles"}, false},
    {"cache_miss", "cache_misses", {"cache_references", "cache_references"}, true},
    {"branch_miss", "branch_misses", {"branches", "branch_instructions"}, true},
    {"l1d_miss", "L1_dcache_load_misses", {"L1_dcache_loads", "L1_dcache_loads"}, true},
    {"llc_miss", "LLC_load_misses", {"LLC_loads", "LLC_loads"}, true},
    {"dtlb_miss", "dTLB_load_misses", {"dTLB_loads", "dTLB_loads"}, true},
}};

// Both sides of each of kKnownRatios, added up over some samples.
class RatioSums {
 public:
  void add(const RatioSums& other);
  // None where the denominator is 0.
  [[nodiscard]] std::optional<double> value(size_t ratio) const;

 private:
  friend class RatioColumns;
  std::array<std::array<int64_t, 2>, kKnownRatios.size()> sides_{};
};

// Where one profile keeps the counters. A ratio counts only if both of its sides are there.
class RatioColumns {
 public:
  explicit RatioColumns(const Profile& profile);
  [[nodiscard]] RatioSums read(std::span<const int64_t> values) const;

 private:
  std::array<std::optional<std::array<size_t, 2>>, kKnownRatios.size()> columns_;
};

}  // namespace wick
