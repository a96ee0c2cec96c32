// A bar on standard error for work that takes a while, if that is a terminal. Any thread may call these.
#pragma once

#include <cstddef>
#include <string_view>

namespace wick {

// Draws nothing in the first half second, and takes the bar away when all is done.
void show_progress(std::string_view action, size_t done, size_t all);

// Before anything else is printed.
void clear_progress();

}  // namespace wick
