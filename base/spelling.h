// How far apart two words are, for suggesting the name that was meant.
#pragma once

#include <cstddef>
#include <string_view>

namespace wick {

// The fewest bytes to insert, delete or replace.
size_t edit_distance(std::string_view from, std::string_view to);

}  // namespace wick
