// From a symbol's name to the name that people know the function by.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace wick {

// No name or path in a SourceFrame is longer.
constexpr size_t kMaxNameBytes = 4096;

// Demangles C++ and Rust, without parameters or return type. The pieces and copies that a compiler makes of a
// function (.cold, .part.0, .isra.0 and the like) get that function's name. A symbol over 32 KiB stays
// mangled. A short one can expand exponentially, so the work is bounded, and the result is as of fit_name().
std::string demangle(std::string_view symbol);

// A name over kMaxNameBytes loses its template arguments, and ends in a hash that tells it from the other
// instances: "Query<…>::execute#5c1f02ab".
std::string fit_name(std::string_view name);

}  // namespace wick
