// The stack of each goroutine, as Go prints it for debug=2, on SIGQUIT and in a panic.
#pragma once

#include "profile/import/lines.h"

namespace wick {

// A dump may follow the program's own output.
bool looks_like_go_dump(FirstLines lines);

std::unique_ptr<LineParser> go_dump_parser(size_t file_bytes);

}  // namespace wick
