// Where an ELF file has code, and where that code is entered, as file offsets. Every range lies within the
// file, and every entry within a segment.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbolizer/unwind/rule_map.h"

namespace wick {

class ElfFile;

struct FunctionStart {
  uint32_t offset = 0;
  // Only a global symbol is sure to be called. A local one may name the cold part of another function.
  bool is_global = false;
};

struct CodeLayout {
  std::vector<CodeRange> segments;
  // Sorted and without overlap. Unlike a segment, a section holds no constants or headers.
  std::vector<CodeRange> sections;
  std::optional<uint32_t> process_start;
  std::vector<uint32_t> initializers;    // What the loader calls when it loads and unloads the file.
  std::vector<FunctionStart> functions;  // Sorted.
  bool may_hold_libc = false;
  // 0 except in the greenlet module: the GOT slot through which a greenlet calls its function, counted
  // like an offset in the first segment. The frames above that call are left over from whoever started it.
  int64_t greenlet_slot = 0;
};

// Leaves out the entries for which `cfi` has a rule. The file's code must lie within unwind_limits.
CodeLayout find_code_layout(const ElfFile& file, const RuleMap& cfi);

}  // namespace wick
