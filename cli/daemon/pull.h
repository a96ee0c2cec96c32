// `wick pull`: copies the daemon's new profiles into a folder, and can then remove the originals.
#pragma once

#include <string>

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

struct PullOptions {
  ControlOptions control;
  std::string folder;
  bool move = false;
};

Result<> run_pull(const PullOptions& options);

}  // namespace wick
