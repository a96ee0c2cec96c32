// Go's profiles with debug=1: heap, allocs, block, mutex, and counts such as goroutine and threadcreate.
//
// A record is a line of values and addresses, and then a comment that names each frame. The columns and their
// scaling are those that `go tool pprof` gives the same file.
#pragma once

#include "profile/import/lines.h"

namespace wick {

// Not if its records have only addresses, as those of gperftools do.
bool looks_like_go_text(FirstLines lines);

std::unique_ptr<LineParser> go_text_parser(size_t file_bytes);

}  // namespace wick
