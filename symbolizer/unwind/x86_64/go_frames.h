// The frames of Go functions on x86-64.
#pragma once

#include <vector>

#include "symbolizer/unwind/go_rules.h"

namespace wick {

std::vector<RuleRange> x86_64_go_rules(const GoCode& code);

}  // namespace wick
