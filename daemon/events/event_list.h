// Lists of events as the user gives them, in the configuration or on the command line.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace wick {

// Each appends `name`, unless it is unknown, repeats an earlier event or is one too many.
Result<> add_counter(std::vector<std::string>& counters, const std::string& name);
Result<> add_sampling_event(std::vector<std::string>& events, const std::string& name);

}  // namespace wick
