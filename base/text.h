// Text from other programs, such as thread names, paths and symbols, made safe for a terminal or a log.
#pragma once

#include <string>
#include <string_view>

namespace wick {

// Valid UTF-8 on one line, which can neither move the cursor nor reorder the text around it. Control
// characters become escapes such as \n, \x1b and \u202e, and invalid bytes become U+FFFD.
std::string printable(std::string_view text);

// printable() between double quotes and cut to 80 bytes, for naming a bad value in a message.
std::string quote(std::string_view text);

// One word for a POSIX shell, in single quotes unless it needs none.
std::string shell_word(const std::string& text);

}  // namespace wick
