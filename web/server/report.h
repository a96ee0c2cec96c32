// `wick report`: the viewer and its data as one file.
#pragma once

#include <string>
#include <vector>

#include "cli/common/options.h"

namespace wick {

struct ReportOptions {
  Input input;
  std::string output;
  int annotated = 30;
  std::vector<std::string> source_paths;
  bool json = false;
};

Result<> run_report(const ReportOptions& options);

}  // namespace wick
