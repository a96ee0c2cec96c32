// `wick reload`: makes the daemon read its config again.
#pragma once

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

Result<> run_reload(const ControlOptions& options);

}  // namespace wick
