// Where the functions are in a file that has neither symbols nor CFI for them, such as a stripped musl.
#pragma once

#include <vector>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/unwind/rule_map.h"

namespace wick {

// In order. Each reaches from an entry that the instructions show up to the next one, or to code with CFI.
// Only for x86-64.
std::vector<CodeRange> infer_functions(const ElfFile& file);

}  // namespace wick
