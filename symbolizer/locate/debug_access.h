// Opens the debug files that the worker asks for. The path comes from a file that any user may have written,
// so the answer is only ever a regular ELF file that lies
//   - in the host's debug folder, or
//   - inside the target's root, where the target's user and group could open it themselves.
#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include "base/fd.h"
#include "symbolizer/locate/code_file.h"

namespace wick {

// No descriptor if the file is missing or refused, or if its file system has not answered by the deadline or
// by the time that `cancelled` is set. A file from the target's root comes parked.
Fd open_debug_file(const DebugPath& wanted, const CodeFile& target,
                   std::chrono::steady_clock::time_point deadline, const std::atomic<bool>& cancelled,
                   std::string_view debug_folder = kSystemDebugFolder);

}  // namespace wick
