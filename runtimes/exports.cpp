#include "runtimes/exports.h"

#include <gelf.h>

#include <algorithm>

namespace wick {
namespace {

// `type` is that of the table's section.
void search(const ElfFile& file, uint32_t type, std::span<const std::string_view> wanted,
            std::span<FoundSymbol> found) {
  GElf_Shdr header{};
  Elf_Scn* section = nullptr;
  while ((section = elf_nextscn(file.handle(), section)) != nullptr) {
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type) break;
  }
  Elf_Data* symbols = section != nullptr ? elf_getdata(section, nullptr) : nullptr;
  Elf_Data* names =
      symbols != nullptr ? elf_getdata(elf_getscn(file.handle(), header.sh_link), nullptr) : nullptr;
  if (names == nullptr || names->d_buf == nullptr) return;
  const std::string_view text(static_cast<const char*>(names->d_buf), names->d_size);
  constexpr size_t kLongestName = 128;
  GElf_Sym symbol{};
  for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
    // Functions are most of a symbol table, and only exported ones are wanted.
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= text.size() ||
        (type == SHT_SYMTAB && GELF_ST_TYPE(symbol.st_info) != STT_OBJECT))
      continue;
    const std::string_view name = text.substr(symbol.st_name, kLongestName);
    const auto match = std::ranges::find(wanted, name.substr(0, name.find('\0')));
    if (match != wanted.end() && !match->empty())
      found[match - wanted.begin()] = {symbol.st_value, symbol.st_size};
  }
}

}  // namespace

FoundSymbol find_export(const ElfFile& file, std::string_view name) {
  FoundSymbol found;
  search(file, SHT_DYNSYM, {&name, 1}, {&found, 1});
  return found;
}

std::vector<FoundSymbol> find_symbols(const ElfFile& file, std::span<const std::string_view> names) {
  std::vector<FoundSymbol> found(names.size());
  for (const uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) search(file, type, names, found);
  return found;
}

std::optional<uint64_t> base_of_code(const ElfFile& file, uint64_t address) {
  const Segment* segment = code_segment(file.segments(), ElfAddress{address});
  return segment != nullptr ? std::optional(raw(segment->address) - raw(segment->offset)) : std::nullopt;
}

}  // namespace wick
