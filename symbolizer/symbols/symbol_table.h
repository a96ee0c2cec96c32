// The functions in an ELF file's .symtab or, where that is stripped, its .dynsym.
//
// A symbol names only the bytes that its size covers. One without a size, as assembly leaves them, runs to
// the next symbol, but only in .symtab: in .dynsym the next function may not be listed.
#pragma once

#include <string_view>
#include <vector>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/symbols/range_index.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

class SymbolTable {
 public:
  // The names point into the files, which must outlive the table. `more` is MiniDebugInfo.
  explicit SymbolTable(const ElfFile& file, const ElfFile* more = nullptr);

  // Still mangled, without a version. Among aliases, the one that callers would write. Empty if there is
  // none.
  [[nodiscard]] std::string_view find(ElfAddress address) const;

  // Where each function lies, by start. name() takes a range's number.
  [[nodiscard]] const std::vector<NumberedRange>& ranges() const { return index_.ranges(); }
  [[nodiscard]] std::string_view name(uint32_t number) const { return names_[number]; }

 private:
  std::vector<const char*> names_;
  RangeIndex index_;
};

// The global variables of an ELF file, by its symbol tables.
class Variables {
 public:
  // The names point into `symbols`, which must outlive this.
  explicit Variables(const ElfFile& symbols);

  // `offset` may lie beyond the segment that holds it, in its .bss. The result has one frame with the
  // variable's name, or none, and its address is the distance from the variable's start.
  [[nodiscard]] Symbolized find(std::span<const Segment> segments, FileOffset offset) const;

 private:
  std::vector<std::pair<uint64_t, std::string_view>> starts_and_names_;
  RangeIndex index_;
};

}  // namespace wick
