// From an address to its file and line, within one unit.
//
// libdw keeps and sorts every row, which takes more memory than all the rest of a file's DWARF. This keeps
// one row in every few dozen, and runs the line program from there.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "symbolizer/symbols/line_program.h"
#include "symbolizer/symbols/range_index.h"

namespace wick {

class LineTable {
 public:
  // As in LineProgram::read(). If that fails, or without an offset, the table is empty.
  LineTable(const DwarfImage& image, std::optional<uint64_t> offset, std::string_view folder);

  [[nodiscard]] std::optional<LineRow> find(ElfAddress address) const;

  // From the unit's folder on. Empty if there is no such file.
  const std::string& path(uint64_t file);

 private:
  std::optional<LineProgram> program_;
  std::string_view folder_;
  std::vector<LineRow> marks_;
  RangeIndex index_;  // Of the code from each mark to the next, or to the end of its sequence.
  std::unordered_map<uint64_t, std::string> paths_;
};

}  // namespace wick
