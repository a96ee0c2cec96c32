#include "symbolizer/symbols/section_list.h"

#include <algorithm>
#include <cstring>

namespace wick {

std::vector<SectionHeader> list_sections(const ElfFile& file) {
  size_t count = 0;
  size_t names = 0;
  if (elf_getshdrnum(file.handle(), &count) != 0 || elf_getshdrstrndx(file.handle(), &names) != 0) return {};
  std::vector<SectionHeader> sections(count);
  for (size_t i = 0; i < count; ++i) {
    SectionHeader& section = sections[i];
    section.handle = elf_getscn(file.handle(), i);
    if (gelf_getshdr(section.handle, &section) == nullptr) continue;
    if (const char* name = elf_strptr(file.handle(), names, section.sh_name)) section.name = name;
  }
  return sections;
}

void for_each_symbol(const ElfFile& file,
                     const std::function<void(const GElf_Sym&, std::string_view name)>& visit) {
  std::vector<SectionHeader> sections = list_sections(file);
  for (const GElf_Word type : {SHT_SYMTAB, SHT_DYNSYM}) {
    const auto table = std::ranges::find(sections, type, &SectionHeader::sh_type);
    Elf_Data* entries = table == sections.end() ? nullptr : elf_getdata(table->handle, nullptr);
    GElf_Sym symbol{};
    for (int i = 0; gelf_getsym(entries, i, &symbol) != nullptr; ++i) {
      const char* name = elf_strptr(file.handle(), table->sh_link, symbol.st_name);
      if (symbol.st_shndx != SHN_UNDEF && name != nullptr) visit(symbol, {name, std::strcspn(name, "@")});
    }
  }
}

}  // namespace wick
