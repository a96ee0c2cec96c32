// Finds the function that a user means among those of a profile.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

struct KnownFunction {
  std::string_view name;
  int64_t weight = 0;  // Of equally near names, the heavier is suggested first.
};

// The full name of the function called `wanted`. Parameters, template arguments and leading namespaces may be
// left out where that leaves one function: "parse" finds "json::Reader<char>::parse(int)" and "main.parse".
// Otherwise the error lists the candidates, or the nearest names. A name may be in `known` more than once.
Result<std::string> find_function(std::string_view wanted, std::span<const KnownFunction> known);

}  // namespace wick
