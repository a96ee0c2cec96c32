// Rules for code that has no CFI: start-up files, PLTs, hand-written assembly, and whole files that were
// built without it, such as musl.
// A wrong rule is worse than none: code that is not understood keeps WICK_RULE_NONE.
#pragma once

#include <vector>

#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/unwind/code_layout.h"
#include "symbolizer/unwind/rule_map.h"

namespace wick {

struct InferredRules {
  std::vector<RuleRange> gaps;
  std::vector<RuleRange> fiber_roots;  // Few. They replace any other rule.
  std::vector<CodeRange> functions;    // In order.
};

// Every range in `layout` must lie within `file`.
InferredRules infer_gap_rules(Bytes file, const CodeLayout& layout, const RuleMap& cfi);

}  // namespace wick
