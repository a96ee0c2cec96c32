#include "cli/commands.h"

namespace wick {

std::vector<Command> all_commands() {
  std::vector<Command> commands = {record_command()};
  commands[0].hosts = Hosts::refused;
  for (const std::vector<Command>& group :
       {report_commands(), viewer_commands(), code_commands(), control_commands(), fleet_commands()})
    commands.insert(commands.end(), group.begin(), group.end());
  return commands;
}

}  // namespace wick
