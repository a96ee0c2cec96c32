// `wick doctor`: why anything is missing, with its effect and its fix.
#pragma once

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

// The exit status is 1 if any check has failed. A warning is no failure.
Result<int> run_doctor(const ControlOptions& options);

}  // namespace wick
