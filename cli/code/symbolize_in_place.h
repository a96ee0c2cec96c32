// wick symbolize --in-place
//
// A file is swapped for its new version in one step, and only if it is still there: one that the daemon has
// deleted or merged meanwhile never comes back.
#pragma once

#include <string>
#include <vector>

#include "analysis/query/reader.h"
#include "analysis/symbolize/late_names.h"
#include "base/result.h"

namespace wick {

struct Rewrites {
  std::vector<std::string> rewritten;
  size_t unchanged = 0;
  size_t failed = 0;  // Each was named on standard error.
};

// Of the input's query only the time range counts, and it selects whole files.
Result<Rewrites> symbolize_in_place(const Input& input, LateNames& names);

}  // namespace wick
