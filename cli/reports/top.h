// `wick top`: the heaviest rows, self and total.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "analysis/reports/top.h"
#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

struct TopOptions {
  Input input;
  std::vector<std::string> other_metrics;  // Shown beside the query's.
  std::string by = "function";
  TopOrder order = TopOrder::kSelf;
  size_t rows = 20;  // 0 is all of them.
  bool splits_kernel = false;
  OutputStyle style;
};

Result<> run_top(const TopOptions& options);

// [{name, self, total}], with the ratios of counters where there are any.
nlohmann::json rows_json(const TopTable& table);

}  // namespace wick
