#include "cli/commands.h"

namespace wick {

std::vector<Command> all_commands() {
  std::vector<Command> commands = {record_command()};
  for (const std::vector<Command>& group :
       {report_commands(), viewer_commands(), code_commands(), control_commands(), fleet_commands()})
    commands.insert(commands.end(), group.begin(), group.end());
  return commands;
}

}  // namespace wick
