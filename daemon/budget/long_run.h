// The pace of a recording whose length nobody knows in advance.
#pragma once

#include <chrono>

#include "daemon/budget/pace.h"

namespace wick {

inline constexpr std::chrono::seconds kFullPaceFor{60};

// `full` at first. Then the rate halves, and the threshold doubles, each time that the length has doubled, so
// that each doubling adds the same number of samples. It stops at the floor.
Pace long_run_pace(const Pace& full, std::chrono::nanoseconds elapsed);

}  // namespace wick
