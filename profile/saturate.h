// Values come from files, so a sum must be defined whatever they are.
#pragma once

#include <cstdint>

namespace wick {

// Stops at the ends of the range instead of overflowing.
constexpr int64_t saturating_add(int64_t left, int64_t right) {
  int64_t sum = 0;
  if (!__builtin_add_overflow(left, right, &sum)) return sum;
  return right > 0 ? INT64_MAX : INT64_MIN;
}

}  // namespace wick
