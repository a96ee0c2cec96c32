// What the interpreters whose positions are lines share, to name a frame.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/script_name.h"
#include "base/text.h"
#include "bpf/frame.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

// All of these are as the process has them.
inline SourceFrame script_frame(std::string_view function, std::string_view file, uint32_t line,
                                uint64_t first_line) {
  const std::string name = printable(function);
  return {name, name, script_name(printable(file)), line < WICK_LAST_POSITION ? line : 0,
          static_cast<uint32_t>(first_line <= INT32_MAX ? first_line : 0)};
}

// For a function without a name, as in "shop.php:12".
inline std::string start_of(const SourceFrame& frame) {
  return frame.file.substr(frame.file.rfind('/') + 1) + ":" + std::to_string(frame.start_line);
}

}  // namespace wick
