// What /proc says about a process that generates code. Reading it can block, so use a Background job.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/fd.h"
#include "runtimes/process_id.h"

namespace wick {

bool has_exited(const Fd& pidfd);

struct ProcessFacts {
  ProcessId id;
  pid_t innermost_pid = 0;
  uid_t uid = 0;  // The effective ones.
  gid_t gid = 0;
  std::string name;
  std::string thread;  // "/proc/TID" of one that lives. The main thread's is empty once that has exited.
  Fd root;
  std::string jitdump;  // A link in map_files, or empty.

  // Whether a file is the process's own: its user's, and written since it began.
  [[nodiscard]] bool could_have_written(const Fd& file) const;
};

// Nothing if the process has exited, or may not be looked into.
std::optional<ProcessFacts> read_facts(const ProcessId& id, const Fd& pidfd);

}  // namespace wick
