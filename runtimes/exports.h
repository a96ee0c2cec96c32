// An ELF file's symbols, for a runtime's detection in the worker. FIND_EXPORT is its like in BPF.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "symbolizer/elf/elf_file.h"

namespace wick {

struct FoundSymbol {
  uint64_t address = 0;  // Its ELF address, or 0 if there is none.
  uint64_t size = 0;
};

FoundSymbol find_export(const ElfFile& file, std::string_view name);

// One for each name, exported or not.
std::vector<FoundSymbol> find_symbols(const ElfFile& file, std::span<const std::string_view> names);

// As the file has it. 0 if it has no bytes there.
template <typename Number>
Number number_at(const ElfFile& file, uint64_t address) {
  return address != 0 ? ByteReader(file.bytes_at(ElfAddress{address})).read<Number>() : 0;
}

// The ELF address that file offset 0 would have in the segment of this code. Nothing if it is not code.
std::optional<uint64_t> base_of_code(const ElfFile& file, uint64_t address);

}  // namespace wick
