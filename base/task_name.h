// Linux keeps only the first 15 bytes of the name of a process or a thread. People type all of it.
#pragma once

#include <string>
#include <string_view>

namespace wick {

inline constexpr size_t kMostTaskNameBytes = 15;

// The glob for what is left of the names that `glob` matches. It is `glob` itself unless that spells out more
// than 15 bytes before any *, since nothing tells how much of a name a * stands for.
std::string cut_name_glob(std::string_view glob);

}  // namespace wick
