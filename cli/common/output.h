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

// On one line, with U+FFFD for bytes that are not UTF-8.
std::string json_text(const nlohmann::json& value);

// "wick: MESSAGE", then the fix. For warnings too.
void print_error(const Error& error);

// Standard output is a terminal, and NO_COLOR is not set.
bool wants_color();

}  // namespace wick
