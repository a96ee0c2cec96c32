// A token or a password, which is read from a file so that no command line shows it.
#pragma once

#include <string>

#include "base/result.h"

namespace wick {

// One line of printable ASCII, without a byte order mark or the space around it. No error quotes it.
Result<std::string> read_secret(const std::string& path);

}  // namespace wick
