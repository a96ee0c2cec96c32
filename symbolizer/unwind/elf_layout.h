// Where an ELF file keeps what unwinding needs. Section headers are used where they exist and never required.
#pragma once

#include <cstdint>
#include <optional>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/unwind/eh_frame.h"

namespace wick {

// The first program header of a type.
std::optional<Section> program_header(const ElfFile& file, uint32_t type);

// Without bytes if the file has none.
EhFrame find_eh_frame(const ElfFile& file);

// Where a process that runs this file starts.
ElfAddress entry_of(const ElfFile& file);

}  // namespace wick
