// The scripts and style sheets of the viewer and of the flame graph's SVG, as the build bundled them.
#pragma once

#include <string_view>

namespace wick {

std::string_view viewer_script();
std::string_view viewer_style();
std::string_view flame_script();
std::string_view flame_style();

}  // namespace wick
