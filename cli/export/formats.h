// The formats of `wick export`, a file for each. Each reads all of its input, and returns the file's bytes.
#pragma once

#include <string>

#include "analysis/reports/report.h"

namespace wick {

using Exported = Result<Report<std::string>>;

Exported export_folded(const Input& input);
Exported export_speedscope(const Input& input);
Exported export_firefox(const Input& input);
Exported export_go_pgo(const Input& input);
Exported export_llvm_sample(const Input& input, const std::string& binary_path);

}  // namespace wick
