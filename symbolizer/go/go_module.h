// Finds the table that Go's linker leaves in every program for the runtime's own tracebacks, the pclntab.
// Stripping cannot remove it. The formats of Go 1.18 and later are known.
#pragma once

#include <cstdint>
#include <optional>

#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/elf/elf_file.h"

namespace wick {

// Each table runs to the start of the next, or to the end of its segment.
struct GoModule {
  bool has_start_lines = false;  // From Go 1.20, which also changed the entries for inlined calls.
  uint8_t instruction_size = 1;  // The unit of the tables' distances.
  uint32_t function_count = 0;
  uint64_t text = 0;  // The address from which the functions' entries count.
  Bytes names;
  Bytes unit_files;  // For each compilation unit, the positions of its files' names.
  Bytes file_names;
  Bytes value_tables;
  Bytes functions;
  Bytes function_data;
};

// The spans point into `file`.
std::optional<GoModule> find_go_module(const ElfFile& file);

}  // namespace wick
