// What to trace, and what a trace has cost.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace wick {

inline constexpr std::chrono::nanoseconds kUsualLockThreshold = std::chrono::microseconds(10);

struct TraceRequest {
  bool heap = false;
  std::optional<std::chrono::nanoseconds> locks;  // Shorter waits are only counted.
  bool mpi = false;
  std::vector<pid_t> pids;      // With their descendants.
  bool is_before_exec = false;  // They are still copies of this process.

  [[nodiscard]] bool is_empty() const { return !heap && !locks && !mpi; }

  // Such as "heap and locks of pid 812".
  [[nodiscard]] std::string text() const;
};

struct TraceCost {
  uint64_t hits = 0;
  std::chrono::nanoseconds probes{};  // CPU time that the trace took from the processes.
  std::chrono::nanoseconds cpu{};     // All of theirs, with that.
  std::chrono::nanoseconds held{};    // For which threads waited for probes to be attached.
  uint64_t short_waits = 0;           // Below the threshold for locks.
  std::chrono::nanoseconds short_wait_time{};
  std::vector<std::string> remarks;  // What could not be traced.

  // One line, without the remarks.
  [[nodiscard]] std::string text() const;
};

}  // namespace wick
