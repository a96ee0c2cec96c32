// Folded stacks: on each line, the frames from the root with semicolons between them, a blank, and a weight.
#pragma once

#include "profile/import/lines.h"

namespace wick {

// The file does not say what it counts, so the column has no unit.
inline constexpr const char* kWeightColumn = "weight";

// Whether most lines are stacks. A tool's messages may stand among them.
bool looks_folded(FirstLines lines);

std::unique_ptr<LineParser> folded_parser(size_t file_bytes);

}  // namespace wick
