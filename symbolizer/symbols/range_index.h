// Finds which of many address ranges holds an address. Ranges may nest and overlap: the highest number wins,
// so whoever numbers outer things before inner ones gets the innermost.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbolizer/elf/segment.h"

namespace wick {

struct NumberedRange {
  uint64_t start = 0;
  uint64_t end = 0;  // Exclusive.
  uint32_t number = 0;
};

class RangeIndex {
 public:
  RangeIndex() = default;
  explicit RangeIndex(std::vector<NumberedRange> ranges);

  [[nodiscard]] std::optional<uint32_t> find(ElfAddress address) const;

  [[nodiscard]] const std::vector<NumberedRange>& ranges() const { return ranges_; }

 private:
  std::vector<NumberedRange> ranges_;  // By start.
  std::vector<uint64_t> reach_;        // The highest end among ranges_[0..i].
};

}  // namespace wick
