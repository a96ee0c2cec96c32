// Compiles what an ELF file says about its frames into the table that bpf/unwind/table.h describes.
#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "bpf/runtimes/shared.h"
#include "bpf/unwind/table.h"

namespace wick {

class ElfFile;
struct Architecture;

struct UnwindTable {
  wick_table layout{};  // With a start of 0.
  std::vector<uint32_t> words;

  void append(const wick_runtime_facts& facts);
};

// A file without .eh_frame is no error: its table has few rules or none. Nor is a file for another
// architecture, whose table is empty. Fails only for a file past unwind_limits.
Result<UnwindTable> compile_unwind_table(const ElfFile& file);

// The table that a machine of that architecture would make.
Result<UnwindTable> compile_unwind_table_for(const Architecture& architecture, const ElfFile& file);

}  // namespace wick
