// The stalls that a merged file keeps as events: each process's longest of each minute or hour, unless
// parked.
#pragma once

#include <chrono>
#include <cstddef>

#include "profile/profile.h"

namespace wick {

// Of one process, by the step in which they begin. put_longest_first() says which.
constexpr size_t stalls_per_step(std::chrono::seconds step) { return step < std::chrono::hours(1) ? 10 : 50; }

enum class PiecesAtHand : uint8_t {
  kAllThere,
  kMoreElsewhere  // A stall that is not whole stays, since its other pieces may make it one of the longest.
};

// Joins the pieces of each stall into one row. It has the stack and labels of the longest piece with a stack,
// and the waker of the last. All but the longest stalls then lose the labels of an event, and are counted as
// `folded_stalls` unless they are parked. They keep their stretch, for widen_times(). Returns whether
// anything changed.
bool keep_longest_stalls(Profile& profile, std::chrono::seconds step, PiecesAtHand pieces);

// Takes the labels of an event off every row.
void make_stalls_sums(Profile& profile);

}  // namespace wick
