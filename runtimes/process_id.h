// Names one process for good, since a pid alone may be another process's by now.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>

namespace wick {

struct ProcessId {
  pid_t pid = 0;
  uint64_t start_ticks = 0;  // Since boot, as in /proc/PID/stat.

  static std::optional<ProcessId> of(pid_t pid);
  static ProcessId of(pid_t pid, std::chrono::nanoseconds start_since_boot);

  [[nodiscard]] std::chrono::nanoseconds age() const;
};

}  // namespace wick
