// From the name that a runtime gives to a piece of generated code, to a function, a file and a line.
#pragma once

#include <string_view>

#include "symbolizer/symbols/source_frame.h"

namespace wick {

// All tiers of one function get one name. The original stays in `system_name`, less any text of the
// running program.
//
//   JS:*parse /app/a.js:12:5            parse, in /app/a.js from line 12
//   int shop.Cart.add(shop.Item, int)   shop.Cart.add
//
// A name of any other form is only demangled.
SourceFrame parse_jit_name(std::string_view name);

}  // namespace wick
