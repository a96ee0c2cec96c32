// How commands run with --host, where asking one daemon is not enough.
#pragma once

#include <string>
#include <vector>

#include "cli/common/command.h"

namespace wick {

// Runs a command that is about one daemon for many, side by side, and prints the outputs in order. `actions`
// has one for each daemon. No other thread may be running. The exit status is 1 if any failed.
Result<int> run_for_each_host(const Daemons& daemons, const std::vector<Action>& actions, bool json);

// Runs a command that looks at the machine itself over there, without the words that are empty. Prints its
// output, and returns its exit status.
Result<int> run_remotely(const DaemonAddress& address, std::vector<std::string> words);

}  // namespace wick
