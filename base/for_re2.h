// RE2's own view of text. In some builds of it, such as Debian 13's, std::string_view does not convert to
// that.
#pragma once

#include <re2/re2.h>

#include <string_view>

namespace wick {

inline re2::StringPiece for_re2(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace wick
