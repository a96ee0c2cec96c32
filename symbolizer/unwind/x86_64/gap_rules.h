// Rules for code that has no CFI: the dynamic loader's entry, the C runtime's start-up files, PLTs and
// hand-written assembly. The first page fault in a library lands in such code, so short processes need them.
// A wrong rule is worse than none: code that is not understood keeps WICK_RULE_NONE.
#pragma once

#include <vector>

#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/unwind/code_layout.h"
#include "symbolizer/unwind/rule_map.h"

namespace wick {

// Every range in `layout` must lie within `file`.
std::vector<RuleRange> infer_gap_rules(Bytes file, const CodeLayout& layout, const RuleMap& cfi);

}  // namespace wick
