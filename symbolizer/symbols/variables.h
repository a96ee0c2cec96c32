// The global variables of an ELF file, by its symbol tables.
#pragma once

#include <string_view>
#include <vector>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/symbols/range_index.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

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
