// The two ways to name a place in an ELF file. They differ by a constant within a segment, and with lld by a
// different one in each.
#pragma once

#include <cstdint>
#include <span>

namespace wick {

enum class FileOffset : uint64_t {};  // What a memory mapping knows.
enum class ElfAddress : uint64_t {};  // What symbols, DWARF and .eh_frame speak of.

constexpr uint64_t raw(FileOffset offset) { return static_cast<uint64_t>(offset); }
constexpr uint64_t raw(ElfAddress address) { return static_cast<uint64_t>(address); }

struct Segment {
  FileOffset offset{};
  ElfAddress address{};
  uint64_t size = 0;  // In the file.
  bool executable = false;

  [[nodiscard]] bool holds(FileOffset place) const { return raw(place) - raw(offset) < size; }
  [[nodiscard]] bool holds(ElfAddress place) const { return raw(place) - raw(address) < size; }
  [[nodiscard]] ElfAddress to_address(FileOffset place) const {
    return ElfAddress{raw(place) - raw(offset) + raw(address)};
  }
  [[nodiscard]] FileOffset to_offset(ElfAddress place) const {
    return FileOffset{raw(place) - raw(address) + raw(offset)};
  }
};

// The executable segment that holds a FileOffset or an ElfAddress, or null.
template <typename Place>
const Segment* code_segment(std::span<const Segment> segments, Place place) {
  for (const Segment& segment : segments) {
    if (segment.executable && segment.holds(place)) return &segment;
  }
  return nullptr;
}

}  // namespace wick
