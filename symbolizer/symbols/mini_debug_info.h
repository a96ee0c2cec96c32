// MiniDebugInfo, as Fedora and its kin ship it: in .gnu_debugdata, an xz-compressed ELF file whose symbol
// table has the functions that .dynsym lacks.
#pragma once

#include <optional>

#include "symbolizer/elf/elf_file.h"

namespace wick {

// Nothing if there is none, or it is damaged or far larger than real ones are.
std::optional<ElfFile> open_mini_debug_info(const ElfFile& file);

}  // namespace wick
