// Whose code a frame is, so that a reader sees the program's own first.
#pragma once

#include <cstdint>
#include <string_view>

namespace wick {

// From the least to the most telling. Below a script's frame, native ones are its interpreter's.
enum class FrameOwner : uint8_t { kKernel, kStandard, kProgram, kPackage, kScript };

// `file` is the source file, or empty. `module` is the path of the mapping.
FrameOwner owner_of(std::string_view function, std::string_view file, std::string_view module);

}  // namespace wick
