// What an ELF file exports, for a runtime's detection in the worker. FIND_EXPORT is its like in BPF.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "symbolizer/elf/elf_file.h"

namespace wick {

// The symbol's ELF address, or 0.
uint64_t find_export(const ElfFile& file, std::string_view name);

// The ELF address that file offset 0 would have in the segment of this code. Nothing if it is not code.
std::optional<uint64_t> base_of_code(const ElfFile& file, uint64_t address);

}  // namespace wick
