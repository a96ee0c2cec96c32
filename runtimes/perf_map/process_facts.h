// What /proc says about a process that generates code. Reading it can block, so use a Background job.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "runtimes/process_id.h"

namespace wick {

bool has_exited(const Fd& pidfd);

enum class Vm : uint8_t { kOther, kNode, kJvm };

struct ProcessFacts {
  ProcessId id;
  pid_t innermost_pid = 0;
  uid_t uid = 0;  // The effective ones.
  gid_t gid = 0;
  std::string name;
  std::string thread;  // "/proc/TID" of one that lives. The main thread's is empty once that has exited.
  Fd folder;           // /proc/PID.
  Fd root;

  Vm vm = Vm::kOther;
  bool has_java_launcher = false;
  bool is_java_command = false;  // Other launchers add options of their own.
  uint64_t perf_data = 0;        // The address of HotSpot's shared counters, or 0.
  std::string jitdump;           // A link in map_files, or empty.

  // Whether a file is the process's own: its user's, and written since it began.
  [[nodiscard]] bool could_have_written(const Fd& file) const;

  [[nodiscard]] bool holds_open(const std::string& path) const;
};

// Nothing if the process has exited, or may not be looked into.
std::optional<ProcessFacts> read_facts(const ProcessId& id, const Fd& pidfd);

// For a file such as cmdline or mem, whose read waits for the process's pages. Empty on an error.
std::string read_abandonably(const std::string& path, size_t limit, uint64_t offset = 0);

// The rest of the line that begins with `key`, such as "\nUid:", in a status file.
std::string_view status_field(std::string_view status, std::string_view key);

}  // namespace wick
