#include "runtimes/exports.h"

#include <gelf.h>

namespace wick {

uint64_t find_export(const ElfFile& file, std::string_view name) {
  GElf_Shdr header{};
  Elf_Scn* section = nullptr;
  while ((section = elf_nextscn(file.handle(), section)) != nullptr) {
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == SHT_DYNSYM) break;
  }
  Elf_Data* symbols = section != nullptr ? elf_getdata(section, nullptr) : nullptr;
  Elf_Data* names =
      symbols != nullptr ? elf_getdata(elf_getscn(file.handle(), header.sh_link), nullptr) : nullptr;
  if (names == nullptr || names->d_buf == nullptr) return 0;
  const std::string_view text(static_cast<const char*>(names->d_buf), names->d_size);
  GElf_Sym symbol{};
  for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= text.size()) continue;
    const std::string_view found = text.substr(symbol.st_name, name.size() + 1);
    if (found.substr(0, found.find('\0')) == name) return symbol.st_value;
  }
  return 0;
}

std::optional<uint64_t> base_of_code(const ElfFile& file, uint64_t address) {
  const Segment* segment = code_segment(file.segments(), ElfAddress{address});
  return segment != nullptr ? std::optional(raw(segment->address) - raw(segment->offset)) : std::nullopt;
}

}  // namespace wick
