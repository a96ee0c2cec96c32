// Names PLT stubs, which have no symbols. A stub is decoded to find the GOT slot that it jumps through, and
// the slot's relocation names the function. Linkers order their stubs differently, so position is no guide.
#pragma once

#include <string_view>
#include <vector>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/symbols/section_list.h"
#include "symbolizer/symbols/symbol_table.h"

namespace wick {

class PltStubs {
 public:
  // Both must outlive it. `symbols` names the file's own indirect functions, whose relocations hold only an
  // address.
  PltStubs(const ElfFile& file, const SymbolTable& symbols);

  // The symbol that the stub at `address` leads to. Empty if `address` is in no stub.
  [[nodiscard]] std::string_view target(ElfAddress address) const;

 private:
  const ElfFile& file_;
  const SymbolTable& symbols_;
  std::vector<SectionHeader> plts_;
};

}  // namespace wick
