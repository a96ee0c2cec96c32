// `wick annotate`: one function's source and instructions, with the samples on them.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

struct AnnotateOptions {
  Input input;
  std::string function;
  std::string cpu;
  std::vector<std::string> source_paths;
  bool intel_syntax = false;
  bool all = false;
  bool json = false;
  bool color = false;
};

Result<> run_annotate(const AnnotateOptions& options);

}  // namespace wick
