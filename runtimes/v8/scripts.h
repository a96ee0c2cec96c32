// JavaScript functions: where the lines of their script end, and so their frames. No text of a script is
// kept.
#pragma once

#include <span>

#include "runtimes/description.h"
#include "runtimes/process_memory.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

// Both take a WICK_V8_FUNCTION description from after its kind.

// As Runtime::read_more. It is the offset of each line's start, in four bytes.
size_t read_line_starts(Description description, const wick_process_memory& memory, std::span<uint8_t> room);

SourceFrame name_script_frame(Description description, Bytes line_starts, uint32_t position);

}  // namespace wick
