// Names PLT stubs, which have no symbols. A stub is decoded to find the GOT slot that it jumps through, and
// the slot's relocation names the function. Linkers order their stubs differently, so position is no guide.
#pragma once

#include <string_view>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/symbols/symbol_table.h"

namespace wick {

// The symbol that the stub at `address` leads to. Empty if `address` is in no stub. `symbols` names the
// file's own indirect functions, whose relocations hold only an address.
std::string_view plt_target(const ElfFile& file, const SymbolTable& symbols, ElfAddress address);

}  // namespace wick
