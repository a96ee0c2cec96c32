#include "symbolizer/symbols/section_list.h"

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

}  // namespace wick
