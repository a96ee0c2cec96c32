// The frames of Go functions on arm64.
#pragma once

#include <vector>

#include "symbolizer/unwind/go_rules.h"

namespace wick::arm64 {

std::vector<RuleRange> go_rules(const GoCode& code);

}  // namespace wick::arm64
