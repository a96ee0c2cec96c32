// An executable file that a process has mapped, and what the search for its debug files must know of that
// process.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/fd.h"
#include "symbolizer/locate/debug_file.h"

namespace wick {

struct CodeFile {
  uint64_t id = 0;   // Never reused for another file.
  Fd fd;             // Perhaps parked, as in foreign_files.h.
  std::string path;  // As that process sees it.
  Fd root;           // That process's root folder, if it differs from ours.
  uid_t uid = 0;
  gid_t gid = 0;
  bool root_is_unknown = false;  // The process was gone, and `path` is as we see it.
  Fd located;                    // If `fd` is parked, the file with O_PATH.
  bool is_debug_file = false;    // `fd` is only its debug file, whose offsets are those of linked_code().
  // A command's own search, which is asked first and may take its time. With no answer, debug_access.h is
  // asked.
  std::function<std::optional<Fd>(const DebugPath&)> open_linked;
};

inline uint64_t new_file_id() {
  static std::atomic<uint64_t> files;
  return ++files;
}

}  // namespace wick
