// `wick list`: the profiles that the daemon has stored, the oldest first.
#pragma once

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

Result<> run_list(const ControlOptions& options);

}  // namespace wick
