// An address of code as a profile states it.
#pragma once

#include <compare>
#include <cstdint>

namespace wick {

// A mapping's range. In Wick's profiles it is a segment, in ELF addresses. In other tools' it is where the
// process had that segment's pages.
struct MappedRange {
  uint64_t start = 0;
  uint64_t limit = 0;
  uint64_t file_offset = 0;
  auto operator<=>(const MappedRange&) const = default;
};

struct Place {
  MappedRange range;
  uint64_t address = 0;

  [[nodiscard]] bool is_in_range() const { return address >= range.start && address < range.limit; }
  [[nodiscard]] uint64_t offset() const { return address - range.start + range.file_offset; }
  auto operator<=>(const Place&) const = default;
};

}  // namespace wick
