// Runs a command that is about one daemon for many, side by side, and prints the outputs in order.
#pragma once

#include <vector>

#include "cli/common/command.h"

namespace wick {

// `actions` has one for each daemon. No other thread may be running. The exit status is 1 if any failed.
Result<int> run_for_each_host(const Daemons& daemons, const std::vector<Action>& actions, bool json);

}  // namespace wick
