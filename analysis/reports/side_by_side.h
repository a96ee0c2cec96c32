// Top tables of several metrics with their rows matched up.
#pragma once

#include <vector>

#include "analysis/reports/top.h"

namespace wick {

// Gives uncut tables the same rows: those of the first in its order, then those that only the second has, and
// so on. Keeps the first `limit`, or all of them if it is 0.
void match_rows(std::vector<TopTable>& tables, size_t limit);

}  // namespace wick
