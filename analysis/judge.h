// Whether a row's change between two sides is more than noise. docs/reports.md gives the test and its
// reasons.
#pragma once

#include "analysis/noise.h"

namespace wick {

struct Judge {
  Estimate base_sum;
  Estimate now_sum;
  double expected = 1;          // The factor by which a row that has not changed would differ.
  bool by_share_alone = false;  // Then `expected` is not used.
  double all_rows = 0;          // The amounts of every row that is judged, on both sides.

  [[nodiscard]] bool has_changed(const Estimate& base, const Estimate& now) const;
};

// a / b, or 1 unless both are positive.
double quotient(int64_t a, int64_t b);

}  // namespace wick
