// What `wick tree` and `wick flame` share.
#pragma once

#include <string>

#include "analysis/reports/call_tree.h"
#include "analysis/reports/report.h"
#include "cli/common/input_arguments.h"

namespace wick {

struct TreeArguments : InputArguments {
  bool bottom_up = false;
  std::string min;
  std::optional<uint32_t> depth;
  TreeShape shape;  // From `min` and `depth`.

  std::vector<Option> options(std::vector<Option> own, const std::string& default_min);
  Result<> parse(const Daemons& daemons);
  [[nodiscard]] TreeDirection direction() const {
    return bottom_up ? TreeDirection::kBottomUp : TreeDirection::kTopDown;
  }
};

struct TreeReport {
  Tree tree;
  Omissions omissions;
  std::string header;  // Lines that start with `#`, with what was cut.
};

Result<TreeReport> read_tree(const TreeArguments& given);

}  // namespace wick
