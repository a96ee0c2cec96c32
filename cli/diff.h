// `wick diff`: what changed between two files or two time ranges.
#pragma once

#include <string>

#include "analysis/diff.h"
#include "base/result.h"
#include "cli/diff_inputs.h"

namespace wick {

struct DiffOptions {
  DiffInputs inputs;
  std::string by = "function";
  Comparison comparison;
  size_t rows = 20;  // 0 is all of them.
  OutputStyle style;
};

Result<> run_diff(const DiffOptions& options);

}  // namespace wick
