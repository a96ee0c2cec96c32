// The label `jit_lacks`, which says why a sample's generated code is not unwound or named. It has values
// between commas.
#pragma once

#include <string_view>

namespace wick {

// Followed by a runtime and its version, without a comma: "support for V8 12.9".
inline constexpr std::string_view kLacksSupportFor = "support for ";

}  // namespace wick
