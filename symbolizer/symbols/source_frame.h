// What an address of code turns into.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace wick {

struct SourceFrame {
  std::string function;     // Demangled.
  std::string system_name;  // As in the file.
  std::string file;         // Empty without debug information.
  uint32_t line = 0;
  uint32_t start_line = 0;     // Where the function is declared.
  uint32_t discriminator = 0;  // Tells apart the branches of one line. Each compiler has its own encoding.
  // The mangled name that the compiler knew it by, if `system_name` is another: an alias, or a clone's.
  std::string compiled_as;

  // Whether the function has no name, and `function` is its module and start, as in "libfoo.so+0x1230".
  [[nodiscard]] bool is_made_up() const {
    return system_name.empty() && file.empty() && function.find("+0x") != std::string::npos;
  }

  bool operator==(const SourceFrame&) const = default;
};

struct Symbolized {
  // In a file, the ELF address. In the kernel, an address that does not give away where the kernel was
  // loaded.
  uint64_t address = 0;
  // The innermost inlined call first. Empty if the address is in no known function.
  std::vector<SourceFrame> frames;
};

}  // namespace wick
