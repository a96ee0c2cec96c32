// Recognises CPython 3.11 to 3.14 in a program or in libpython, by the symbols that it exports.
#pragma once

#include <optional>

#include "bpf/python/layout.h"

namespace wick {

class ElfFile;

// Nothing for any other file or version, or for a free-threaded build.
std::optional<wick_python_layout> find_python_layout(const ElfFile& file);

}  // namespace wick
