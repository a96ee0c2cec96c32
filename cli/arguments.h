// From the command line to a command that is ready to run. Only arguments.cpp includes CLI11, which is slow
// to compile.
#pragma once

#include "cli/common/command.h"

namespace wick {

// Every error is wrong usage. --help and --version give an action that prints.
Result<Action> parse_arguments(int argc, char** argv);

}  // namespace wick
