// Which files hold a program's debug information: every path at which one may lie, and the proof, by build id
// or checksum, that it belongs to the program. This part of the search parses files, so it runs in the
// worker.
//
// It opens nothing. It asks for a DebugPath, and the worker's owner answers with what its rights allow:
//   debug_access.h      in the debug folder, or as the profiled process could open it
//   file_search.h       in archives and the user's folders too, if whoever chose the path could read the file
//   build_id_search.h   among the files that the user gave, and on debuginfod servers
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "symbolizer/elf/elf_file.h"

namespace wick {

inline constexpr std::string_view kSystemDebugFolder = "/usr/lib/debug";

struct DebugPath {
  enum class Base : uint8_t {
    kDebugFolder,  // /usr/lib/debug and its like.
    kTargetRoot,   // The root folder of the process that runs the program.
  };
  Base base = Base::kTargetRoot;
  std::string path;  // Starts with a slash under either base.
};

// Returns no descriptor where there is no such file.
using OpenDebugPath = std::function<Fd(const DebugPath&)>;

struct DebugFile {
  ElfFile elf;
  DebugPath place;
};

// Hexadecimal in lower case, and of a length that a build id can have. Only such a text may become a path or
// a URL.
bool is_build_id(std::string_view text);

// /.build-id/ab/cdef.debug for "abcdef", and the other way round.
DebugPath build_id_path(const std::string& id);
std::optional<std::string> build_id_in(const DebugPath& place);

// The first of the candidates that is an ELF file and that `accept` agrees to.
std::optional<DebugFile> find_first(const std::vector<DebugPath>& candidates, const OpenDebugPath& open,
                                    const std::function<bool(const ElfFile&)>& accept);

// By build id, then by .gnu_debuglink. `path` is where the process sees `program`. Nothing if the program has
// DWARF itself.
std::optional<DebugFile> find_debug_file(const ElfFile& program, const std::string& path,
                                         const OpenDebugPath& open);

// The file named in .gnu_debugaltlink, to which dwz moved what `file`, found at `place`, shares with others.
std::optional<DebugFile> find_shared_debug_file(const ElfFile& file, const DebugPath& place,
                                                const OpenDebugPath& open);

// Where those two were found. `open` is asked for each path again and again, until a file fits or it gives
// none any more.
std::vector<DebugPath> find_debug_files(const ElfFile& program, const std::string& path,
                                        const OpenDebugPath& open);

// For split DWARF: the package of the program at `path`, and the file of one of its units. `build_folder` may
// be null.
std::vector<DebugPath> dwp_paths(const std::string& path);
std::vector<DebugPath> dwo_paths(const std::string& path, const std::string& name, const char* build_folder);

}  // namespace wick
