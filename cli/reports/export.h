// `wick export`: one merged profile, for other tools.
#pragma once

#include <string>

#include "base/result.h"
#include "cli/common/options.h"
#include "cli/common/output_file.h"

namespace wick {

struct ExportOptions {
  Input input;
  std::string output;
  std::string format = "pprof";  // Or folded, or speedscope.
  bool json = false;
};

// What the format pprof writes.
Result<std::string> export_pprof(const Input& input);

// Reads all of its input before it writes, so the output may be one of the inputs.
inline OutputKind kind_of_format(const std::string& format) {
  return format == "pprof" ? OutputKind::kProfile : OutputKind::kOther;
}

Result<> run_export(const ExportOptions& options);

}  // namespace wick
