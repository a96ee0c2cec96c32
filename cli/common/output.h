// Where a command's words go: results to standard output, everything else to standard error.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

// Unbuffered, so that a full disk is this call's error.
Result<> print(std::string_view text);
Result<> print_json(const nlohmann::json& value);

// Before a binary file is written to `output`, which may be "-".
Result<> check_not_terminal(const std::string& output, std::string_view what,
                            std::string fix = "redirect it, or give -o a file");

// "wick: MESSAGE", then the fix. For warnings too.
void print_error(const Error& error);

// Standard output is a terminal, and NO_COLOR is not set.
bool wants_color();

}  // namespace wick
