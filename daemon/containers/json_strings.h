// Goes through the strings of a JSON document without building it, so that only what is wanted is kept.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

// The keys that lead to a value. An array's elements have their index, in decimal.
using JsonPath = std::span<const std::string>;

// More than 64 levels are an error. An error quotes nothing of the document, which may hold secrets.
Result<> for_each_string(std::string_view json, const std::function<void(JsonPath, std::string_view)>& take);

}  // namespace wick
