// What the store has to know about `wick symbolize --in-place`.
#pragma once

#include <string_view>

namespace wick {

// The new version of a profile has this name, in the same folder, until the two are swapped.
constexpr std::string_view kSymbolizingName = ".wick-symbolizing";

}  // namespace wick
