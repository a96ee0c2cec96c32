#pragma once

#include <string>

namespace wick {

// With a spdlog pattern. The variable SPDLOG_LEVEL sets the level.
void log_to_standard_error(const std::string& pattern);

}  // namespace wick
