// Whether a row's change between two sides is more than noise. docs/reference/reports.md gives the test and
// its reasons.
#pragma once

#include "profile/noise.h"

namespace wick {

// What is compared, which decides what else than a row's own change could explain a difference.
enum class Evidence : uint8_t {
  kRate,    // The load and the machine's speed move all rows alike.
  kAmount,  // So does the speed, but one row's gain takes nothing from the others.
  kLevel,   // Nothing but sampling.
  kShare,   // Only shares of the total count.
};

struct Judge {
  Estimate base_sum;
  Estimate now_sum;
  double expected = 1;  // The factor by which a row that has not changed would differ. Not used for shares.
  Evidence evidence = Evidence::kRate;
  double all_rows = 0;  // The amounts of every row that is judged, on both sides.

  [[nodiscard]] bool has_changed(const Estimate& base, const Estimate& now) const;
};

// a / b, or 1 unless both are positive.
double quotient(int64_t a, int64_t b);

}  // namespace wick
