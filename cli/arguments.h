// From the command line to a command that is ready to run. Only arguments.cpp includes CLI11, which is slow
// to compile; commands take plain option structs.
#pragma once

#include <functional>

#include "base/result.h"

namespace wick {

// Returns the exit status.
using Action = std::function<Result<int>()>;

// Every error is wrong usage. --help and --version give an action that prints.
Result<Action> parse_arguments(int argc, char** argv);

}  // namespace wick
