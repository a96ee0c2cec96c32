// From a description of bpf/runtimes/hotspot/methods.h to a frame as Java prints it.
#pragma once

#include <span>
#include <vector>

#include "runtimes/process_memory.h"
#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

// Makes the description that a sample could not, with the line as its first word.
size_t read_java_errand(Bytes description, const wick_process_memory& memory, std::span<uint8_t> room);

std::vector<SourceFrame> name_java_frame(Bytes description, Bytes more, uint32_t line);

}  // namespace wick
