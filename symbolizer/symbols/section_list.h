// An ELF file's section headers, for readers that need more of them than ElfFile::section() gives.
#pragma once

#include <gelf.h>

#include <functional>
#include <string_view>
#include <vector>

#include "symbolizer/elf/elf_file.h"

namespace wick {

struct SectionHeader : GElf_Shdr {
  Elf_Scn* handle = nullptr;
  std::string_view name;

  [[nodiscard]] bool is_code() const { return (sh_flags & SHF_EXECINSTR) != 0; }
  [[nodiscard]] bool holds(ElfAddress address) const { return raw(address) - sh_addr < sh_size; }
};

// Indexed by section number. A header that cannot be read is all zeros.
std::vector<SectionHeader> list_sections(const ElfFile& file);

// Those that .symtab and .dynsym define. A name points into the file, and has no version.
void for_each_symbol(const ElfFile& file,
                     const std::function<void(const GElf_Sym&, std::string_view name)>& visit);

}  // namespace wick
