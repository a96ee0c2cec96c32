// Recognises V8 by what it exports for debuggers, and finds its layout and its builtins.
#pragma once

#include <optional>

#include "bpf/runtimes/shared.h"

namespace wick {

class ElfFile;

// An unknown version is its major number << 16 | its minor one.
std::optional<wick_runtime_facts> detect_v8(const ElfFile& file);

}  // namespace wick
