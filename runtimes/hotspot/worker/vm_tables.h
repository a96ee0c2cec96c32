// The tables in which libjvm.so describes its own types and fields, as the file has them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>

#include "symbolizer/elf/elf_file.h"

namespace wick {

struct VmTables {
  struct Field {
    uint16_t row = 0;
    uint64_t address = 0;  // Of a static one.
  };

  uint64_t address = 0;                              // Of the fields' table.
  absl::flat_hash_map<std::string, Field> fields;    // By "Type::_field".
  absl::flat_hash_map<std::string, uint64_t> sizes;  // Of types.
};

VmTables read_vm_tables(const ElfFile& file);

}  // namespace wick
