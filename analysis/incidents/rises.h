// The rule by which a stretch of a series stands out from its past. docs/reference/explain.md has it in
// words.
#pragma once

#include <chrono>
#include <span>
#include <vector>

namespace wick {

using Amounts = std::span<const std::chrono::nanoseconds>;  // For each cell of time, in order.

struct RiseRule {
  double factor = 2;                 // Of the usual amount, and of what the past has had more than once.
  double least_rate = 0;             // Above that, in seconds a second. It keeps distant events apart.
  std::chrono::nanoseconds least{};  // Of the excess, in a range of up to a minute.
};

struct Rise {
  size_t first = 0;  // Cells of the range.
  size_t end = 0;
  size_t peak = 0;
  std::chrono::nanoseconds amount{};
  std::chrono::nanoseconds usual{};  // In a stretch of that length.
};

// For a longer range, which has more room for chance: it grows with the square root.
double chance_factor(std::chrono::nanoseconds range);

// For one cell: the median of up to 15 parts of the past, so that an earlier incident does not count.
std::chrono::nanoseconds usual_amount(Amounts past, std::chrono::nanoseconds step);

// The largest few, apart from each other. Without a past, nothing is usual.
std::vector<Rise> find_rises(Amounts range, Amounts past, std::chrono::nanoseconds step,
                             const RiseRule& rule);

}  // namespace wick
