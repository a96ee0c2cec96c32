// Takes a wick_description apart. Past its end, numbers are 0 and texts are empty.
#pragma once

#include <cstdint>
#include <string>

#include "symbolizer/elf/byte_reader.h"

namespace wick {

class Description {
 public:
  explicit Description(Bytes bytes) : reader_(bytes) {}

  uint64_t number() { return reader_.read<uint64_t>(); }

  // As it is in the process. A number 0 passes for an empty text.
  std::string_view bytes();

  // Of a character of the last text.
  [[nodiscard]] size_t width() const { return width_; }

  // From Latin-1 or UTF-16 to UTF-8: all texts up to an empty one, joined.
  std::string characters();

 private:
  ByteReader reader_;
  uint32_t width_ = 0;
};

}  // namespace wick
