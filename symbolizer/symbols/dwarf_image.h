// A libdw handle on one file's DWARF.
//
// Left to itself, libdw inflates every compressed section with zlib, and skips those in zstd. Here only the
// sections that lines and inlined calls need are inflated, with libdeflate or zstd, into an ELF file in
// memory that libdw reads instead.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "symbolizer/elf/elf_file.h"

struct Dwarf;

namespace wick {

class DwarfImage {
 public:
  // Nothing if `file` has no DWARF, or it is damaged. `file` must outlive the image.
  static std::optional<DwarfImage> open(const ElfFile& file);

  [[nodiscard]] Dwarf* handle() const { return dwarf_.get(); }

 private:
  struct Close {
    void operator()(Elf* elf) const;
    void operator()(Dwarf* dwarf) const;
  };

  DwarfImage() = default;

  std::unique_ptr<char[]> inflated_;  // A vector would write every byte twice.
  std::unique_ptr<Elf, Close> elf_;   // Of inflated_.
  std::unique_ptr<Dwarf, Close> dwarf_;
};

}  // namespace wick
