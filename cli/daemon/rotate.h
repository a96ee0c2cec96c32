// `wick rotate`: makes the daemon store its open window now.
#pragma once

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

Result<> run_rotate(const ControlOptions& options);

}  // namespace wick
