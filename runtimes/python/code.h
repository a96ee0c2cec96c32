// The names of a Python function, and the line of each instruction.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "symbolizer/symbols/source_frame.h"

namespace wick {

// From what python_describe() has put. The line is 0 where the instruction has none, or lies past the part of
// the table that was copied.
std::vector<SourceFrame> name_python_frame(std::span<const uint8_t> bytes, uint32_t instruction);

}  // namespace wick
