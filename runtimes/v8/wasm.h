// WebAssembly functions: from a pc to a function's number, and from that to its name in the module.
#pragma once

#include <span>
#include <vector>

#include "runtimes/description.h"
#include "runtimes/process_memory.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

// As Runtime::read_more, for a WICK_V8_WASM description from after its kind.
size_t read_wasm_functions(Description description, const wick_process_memory& memory,
                           std::span<uint8_t> room);

std::vector<SourceFrame> name_wasm_frame(Bytes functions);

}  // namespace wick
