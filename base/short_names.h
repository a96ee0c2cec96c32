// Shorter ways to write a C++ or Rust name, all of which keep the function's own name.
// web/ui/short_names.ts does the same for the viewer, and tests/base/short_names.txt has the cases for both.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace wick {

// Each is shorter than the one before. They give up, in this order: inner template arguments, all of them,
// parameter lists, the paths and then the trait in Rust's `<T as Trait>`, and scopes from the left.
//
//   a::B<c::D<int>>::f   a::B<c::D<…>>::f   a::B<…>::f   …::B<…>::f   …::f   f
//
// Empty for a name that has none of those.
std::vector<std::string> shorter_names(std::string_view name);

// The longest form with at most `width` characters, or else the shortest.
std::string shorten_name(std::string_view name, size_t width);

// Of UTF-8.
size_t count_characters(std::string_view text);

}  // namespace wick
