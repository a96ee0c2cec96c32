// `wick push`: sends each stored window to a fleet's store, once.
#pragma once

#include "cli/common/command.h"
#include "cli/push/parts.h"
#include "cli/push/poster.h"

namespace wick {

struct PushOptions : DaemonArguments {
  const Protocol* protocol = nullptr;
  Endpoint endpoint;
  std::string state;
  WallTime since;  // At the first start.
  SplitLimits limits;
  std::vector<std::string> kept_labels;
  bool no_parked = false;
  bool once = false;
};

// SIGINT and SIGTERM end it once the requests under way are answered.
Result<> run_push(const PushOptions& options);

}  // namespace wick
