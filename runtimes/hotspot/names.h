// From a description of bpf/runtimes/hotspot/methods.h to a frame as Java prints it.
#pragma once

#include <vector>

#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

std::vector<SourceFrame> name_java_frame(Bytes description, Bytes more, uint32_t line);

}  // namespace wick
