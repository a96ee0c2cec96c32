// The text that `perf script` prints: for each sample a heading, and then its call chain, leaf first.
#pragma once

#include "profile/import/lines.h"

namespace wick {

bool looks_like_perf_script(FirstLines lines);

std::unique_ptr<LineParser> perf_script_parser(size_t file_bytes);

}  // namespace wick
