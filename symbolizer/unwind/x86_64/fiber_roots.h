// Where the stacks of fibers end, if not at a return address of 0 or at a rule that says so.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbolizer/unwind/x86_64/code_map.h"

namespace wick {

// The code that a fiber's function returns to, as in makecontext and Boost.Context: it makes calls without a
// frame of its own, and halts.
std::optional<RuleRange> match_fiber_exit(CodeMap& code, uint32_t offset);

// `exits` are those in code without CFI.
std::vector<RuleRange> find_fiber_roots(CodeMap& code, const CodeLayout& layout,
                                        std::vector<RuleRange> exits);

}  // namespace wick
