// Formats that people will try and that Wick does not read, each with the way to convert it.
#pragma once

#include <optional>
#include <string_view>

#include "base/result.h"

namespace wick {

// By the start of a file. In the fix, FILE stands for its name.
std::optional<Error> explain_other_format(std::string_view start, bool is_text);

}  // namespace wick
