// Every command of `wick`.
#pragma once

#include <vector>

#include "cli/common/command.h"

namespace wick {

Command record_command();
std::vector<Command> report_commands();
std::vector<Command> viewer_commands();
std::vector<Command> code_commands();
std::vector<Command> control_commands();
std::vector<Command> fleet_commands();

// In the order of the help.
std::vector<Command> all_commands();

}  // namespace wick
