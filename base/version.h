#pragma once

#include <string_view>

namespace wick {

std::string_view version();

}  // namespace wick
