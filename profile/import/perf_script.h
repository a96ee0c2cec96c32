// The text that `perf script` prints: for each sample a heading, and then its call chain, leaf first.
#pragma once

#include "profile/import/lines.h"

namespace wick {

bool looks_like_perf_script(FirstLines lines);

// Whether at least half of the lines have a frame, with or without a heading that can be read.
bool looks_like_perf_frames(FirstLines lines);

std::unique_ptr<LineParser> perf_script_parser(size_t file_bytes);

}  // namespace wick
