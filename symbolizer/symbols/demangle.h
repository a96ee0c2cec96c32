// From a symbol's name to the name that people know the function by.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace wick {

// No name or path in a SourceFrame is longer.
constexpr size_t kMaxNameBytes = 4096;

// Demangles C++ and Rust, without parameters or return type. The pieces and copies that a compiler makes of a
// function (.cold, .part.0, .isra.0 and the like) get that function's name. A short symbol can expand
// exponentially, so the work stops at kMaxNameBytes and the name then ends in "...".
std::string demangle(std::string_view symbol);

}  // namespace wick
