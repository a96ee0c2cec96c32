// Where the functions of a stripped file begin and end: .eh_frame has a record for each. In a file that
// mostly lacks those, they are inferred.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbolizer/elf/elf_file.h"

namespace wick {

struct FrameRange {
  ElfAddress start{};
  uint32_t size = 0;
  bool is_signal_frame = false;
};

class FrameRanges {
 public:
  explicit FrameRanges(const ElfFile& file);

  [[nodiscard]] std::optional<FrameRange> find(ElfAddress address) const;

 private:
  std::vector<FrameRange> ranges_;  // By start.
};

}  // namespace wick
