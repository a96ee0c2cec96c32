// Recognises CPython 3.11 to 3.14 in a program or in libpython, by the symbols that it exports.
#pragma once

#include <optional>

#include "bpf/runtimes/shared.h"

namespace wick {

class ElfFile;

// Nothing for any other file or version, or for a free-threaded build.
std::optional<wick_runtime_facts> detect_python(const ElfFile& file);

}  // namespace wick
