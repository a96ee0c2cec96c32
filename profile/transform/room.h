// Shares a number of rows out among those who want more than there are.
#pragma once

#include <cstddef>
#include <span>

namespace wick {

struct Claim {
  size_t has = 0;
  size_t wants = 0;
  double weight = 1;  // Above 0 when it is shared out.
};

// Raises each `has` towards `wants`, by `room` in all and in proportion to the weights. Those who want less
// than their share leave the rest to the others. Returns how much it gave.
size_t share_out(std::span<Claim> claims, size_t room);

// Raises each claim to its share of `room`, towards which what it `has` counts. Half is shared equally, and
// half by weight, which may be 0 here.
void share_fairly(std::span<Claim> claims, size_t room);

// Whether rows that only carry totals leave enough of `room` for stacks.
constexpr bool leaves_room(size_t totals, size_t room) { return totals <= room - room / 4; }

}  // namespace wick
