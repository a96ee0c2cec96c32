// `wick tree`: the call tree, top-down or bottom-up.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "analysis/reports/call_tree.h"
#include "base/result.h"
#include "cli/common/options.h"
#include "cli/common/report_header.h"

namespace wick {

struct TreeOptions {
  Input input;
  TreeDirection direction = TreeDirection::kTopDown;
  TreeShape shape;
  OutputStyle style;
};

Result<> run_tree(const TreeOptions& options);

// A tree and the words that go above it, which `wick flame` shows too.
struct TreeReport {
  Tree tree;
  ReportHeader header;
  std::string cuts;  // Lines that start with `#`.

  // The header's fields, and what was cut.
  [[nodiscard]] nlohmann::json json() const;
};

Result<TreeReport> read_tree(const TreeOptions& options);

std::string_view name_of(CallKind kind);

}  // namespace wick
