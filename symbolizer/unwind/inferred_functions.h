// Where the functions are in a file that has neither symbols nor CFI for them, such as a stripped musl.
#pragma once

#include <vector>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/unwind/rule_map.h"

namespace wick {

// In order, and only for x86-64. A function that only its neighbour jumps to counts as part of that one.
std::vector<CodeRange> infer_functions(const ElfFile& file);

}  // namespace wick
