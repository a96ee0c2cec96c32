// Every command of `wick`.
#pragma once

#include <vector>

#include "cli/common/command.h"

namespace wick {

// In the order of the help.
std::vector<Command> all_commands();

}  // namespace wick
