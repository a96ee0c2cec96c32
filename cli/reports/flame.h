// `wick flame`: the call tree as an interactive SVG.
#pragma once

#include <string>

#include "base/result.h"
#include "cli/reports/tree.h"

namespace wick {

struct FlameOptions {
  TreeOptions tree;
  std::string output;
};

Result<> run_flame(const FlameOptions& options);

}  // namespace wick
