// Rules for arm64 code that has no CFI: the vDSO with its signal trampoline, PLTs, the C runtime's start-up
// files and hand-written assembly. Much of it has no frame, so the frame pointer would hide its caller.
// A wrong rule is worse than none: code that is not understood keeps WICK_RULE_NONE.
#pragma once

#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/unwind/code_layout.h"
#include "symbolizer/unwind/rule_map.h"

namespace wick::arm64 {

void infer_rules(Bytes file, const CodeLayout& layout, RuleMap& rules);

}  // namespace wick::arm64
