// Whose code a frame is, so that a reader sees the program's own first.
#pragma once

#include <cstdint>
#include <string_view>

namespace wick {

// From the least to the most telling. Below a script's frame, native ones are its interpreter's.
enum class FrameOwner : uint8_t { kKernel, kStandard, kProgram, kPackage, kScript };

// `file` is the source file, or empty. `module` is the path of the mapping.
FrameOwner owner_of(std::string_view function, std::string_view file, std::string_view module);

// kStandard or kPackage if any runtime keeps its library or its packages there. Otherwise kProgram.
FrameOwner owner_of_path(std::string_view path);

// Whether a runtime's walk made its frames. Code that only a map names has a module of its own.
bool is_script_module(std::string_view path);

// Whether a file of this name is libc or the like.
bool is_standard_module(std::string_view name);

}  // namespace wick
