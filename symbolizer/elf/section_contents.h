// A section's bytes, inflated if they are stored compressed: with zlib or zstd, or as an older .zdebug
// section.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/elf/paged_section.h"

namespace wick {

struct SectionContents {
  std::span<const uint8_t> bytes;    // In the file, in `owned` or in `paged`.
  std::unique_ptr<uint8_t[]> owned;  // A vector would write every byte twice.
  std::unique_ptr<PagedSection> paged;

  // After this the file may be closed.
  void detach();
};

// Without bytes if there is no such section. Fails if it is damaged. ElfFile::open() has bounded the size.
Result<SectionContents> read_section(const ElfFile& file, std::string_view name);

}  // namespace wick
