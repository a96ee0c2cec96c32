// Finds the files that hold a program's debug information. A candidate counts only if its build id or
// checksum proves that it belongs to the program.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/fd.h"
#include "symbolizer/elf/elf_file.h"

namespace wick {

struct DebugPath {
  enum class Base : uint8_t {
    kDebugFolder,  // /usr/lib/debug and its like.
    kTargetRoot,   // The root folder of the process that runs the program.
  };
  Base base = Base::kTargetRoot;
  std::string path;  // Starts with a slash under either base.
};

// The symbolizer opens nothing itself. Returns no descriptor where there is no such file.
using OpenDebugPath = std::function<Fd(const DebugPath&)>;

struct DebugFile {
  ElfFile elf;
  DebugPath place;
};

// By build id, then by .gnu_debuglink. `path` is where the process sees `program`.
std::optional<DebugFile> find_debug_file(const ElfFile& program, const std::string& path,
                                         const OpenDebugPath& open);

// The file named in .gnu_debugaltlink, to which dwz moved what `file`, found at `place`, shares with others.
std::optional<DebugFile> find_shared_debug_file(const ElfFile& file, const DebugPath& place,
                                                const OpenDebugPath& open);

}  // namespace wick
