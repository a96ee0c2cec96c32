// `wick status`: what the daemon samples, what it has lost and what it costs.
#pragma once

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

Result<> run_status(const ControlOptions& options);

}  // namespace wick
