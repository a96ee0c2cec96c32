// The viewer's script and style sheet, as the build bundled them.
#pragma once

#include <string_view>

namespace wick {

std::string_view viewer_script();
std::string_view viewer_style();

}  // namespace wick
