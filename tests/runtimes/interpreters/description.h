// Writes a description as an interpreter's walk does.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtimes/runtime.h"

namespace wick::test {

struct MadeUpDescription {
  MadeUpDescription& number(uint64_t value) {
    for (int shift = 0; shift < 64; shift += 8) bytes.push_back(value >> shift);
    return *this;
  }

  MadeUpDescription& text(std::string_view value, uint64_t width = 1) {
    number(value.size() | width << 32);
    bytes.insert(bytes.end(), value.begin(), value.end());
    bytes.resize((bytes.size() + 7) / 8 * 8);
    return *this;
  }

  [[nodiscard]] SourceFrame named_by(std::string_view module, uint32_t position) const {
    return runtime_of_module(module)->name(bytes, {}, position).at(0);
  }

  std::vector<uint8_t> bytes;
};

}  // namespace wick::test
