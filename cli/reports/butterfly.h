// `wick butterfly`: one function's callers and callees.
#pragma once

#include <string>

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

struct ButterflyOptions {
  Input input;
  std::string function;
  size_t rows = 20;  // On each side. 0 is all of them.
  OutputStyle style;
};

Result<> run_butterfly(const ButterflyOptions& options);

}  // namespace wick
