// A top table as text for people, sort and awk alike: every line but the rows starts with #, a column holds
// bare numbers in one unit, and the name, which may have spaces, comes last.
#pragma once

#include <string>
#include <string_view>

#include "analysis/top.h"

namespace wick {

// The blocked time of parked threads among the selected samples.
struct ParkedTime {
  int64_t nanoseconds = 0;
  bool is_left_out = false;  // Of the table.
};

std::string top_text(const TopTable& table, const ParkedTime& parked, std::string_view by, bool color);

}  // namespace wick
