// `wick top`: the heaviest rows, self and total.
#pragma once

#include <string>

#include "analysis/top.h"
#include "base/result.h"
#include "cli/options.h"

namespace wick {

struct TopOptions {
  Input input;
  std::string by = "function";
  TopOrder order = TopOrder::self;
  size_t rows = 20;  // 0 is all of them.
  bool json = false;
  bool color = false;
};

Result<> run_top(const TopOptions& options);

}  // namespace wick
