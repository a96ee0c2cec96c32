// A libdw handle on DWARF sections that are chosen here.
//
// Left to itself, libdw inflates every compressed section with zlib, skips those in zstd, opens .dwo and dwz
// files by path, and cannot read a .dwp file. So it gets an ELF file in memory whose sections point at just
// the bytes that lines and inlined calls need.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "symbolizer/elf/section_contents.h"

struct Dwarf;

namespace wick {

enum DwarfSection : uint8_t {
  kDebugInfo,
  kDebugAbbrev,
  kDebugStr,
  kDebugStrOffsets,
  kDebugRnglists,
  kDebugLine,
  kDebugLineStr,
  kDebugAddr,
  kDebugRanges,
  kDwarfSectionCount,
};
using DwarfSections = std::array<SectionContents, kDwarfSectionCount>;

// `suffix` ends each section's name, as ".dwo" does. Nothing if one is damaged.
std::optional<DwarfSections> read_dwarf_sections(const ElfFile& file, std::string_view suffix = "");

class DwarfImage {
 public:
  // Nothing if there is no DWARF, or it is damaged. The bytes must outlive the image.
  static std::optional<DwarfImage> open(const ElfFile& file);
  static std::optional<DwarfImage> open(DwarfSections sections);

  [[nodiscard]] Dwarf* handle() const { return dwarf_.get(); }
  [[nodiscard]] std::span<const uint8_t> bytes(DwarfSection section) const {
    return sections_[section].bytes;
  }

 private:
  struct Close {
    void operator()(Elf* elf) const;
    void operator()(Dwarf* dwarf) const;
  };

  DwarfImage() = default;

  DwarfSections sections_;
  std::vector<char> headers_;
  std::unique_ptr<Elf, Close> elf_;  // Of headers_.
  std::unique_ptr<Dwarf, Close> dwarf_;
};

}  // namespace wick
