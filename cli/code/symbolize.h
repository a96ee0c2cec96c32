// `wick symbolize`: adds names and lines to profiles, from debug files that were found later.
#pragma once

#include <string>
#include <vector>

#include "analysis/symbolize/debuginfod.h"
#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

struct SymbolizeOptions {
  Input input;
  std::string output;  // If empty, the files are rewritten.
  std::vector<std::string> debug_paths;
  DebuginfodOptions debuginfod;  // Without URLs, no server is asked.
  OutputStyle style;
};

Result<> run_symbolize(const SymbolizeOptions& options);

}  // namespace wick
