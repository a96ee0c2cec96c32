// Recognises HotSpot's libjvm.so by the table of its fields, and finds the rows that a step needs.
#pragma once

#include <optional>

#include "bpf/runtimes/shared.h"

namespace wick {

class ElfFile;

std::optional<wick_runtime_facts> detect_hotspot(const ElfFile& file);

}  // namespace wick
