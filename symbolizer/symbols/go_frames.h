// Names, lines and inlined calls from Go's own table, which a stripped program has too.
#pragma once

#include <vector>

#include "symbolizer/go/go_module.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

// The innermost inlined call first. Empty in padding, and in the C code of a program that uses cgo.
std::vector<SourceFrame> go_frames_at(const GoModule& module, ElfAddress address);

}  // namespace wick
