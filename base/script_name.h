// A program can give a script any name, and some give it the script's own text, or a URL with a password.
#pragma once

#include <string>
#include <string_view>

namespace wick {

inline constexpr std::string_view kUnnamedScript = "[script]";

// What may be kept of such a name: a path, a URL without its user, query and fragment, or a tag such as
// "<string>". Anything else is kUnnamedScript.
std::string script_name(std::string_view given);

}  // namespace wick
