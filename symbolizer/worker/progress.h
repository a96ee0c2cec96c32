// Tells a worker that is stuck from one that is slow, by what the kernel says about it during one call.
//
// Parsing touches new memory all the time, so page faults stand for progress. Waiting for a CPU or a disk is
// no fault of the worker's, and gets far more time.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "base/result.h"

namespace wick {

struct WorkerActivity {
  char state = 'R';  // As in /proc/PID/stat.
  uint64_t page_faults = 0;
  std::chrono::nanoseconds cpu{};
};

class Progress {
 public:
  static constexpr std::chrono::milliseconds kInterval{50};

  // `patience` is for a worker that is stopped or spins. `timeout` is for all its CPU time, and for one wait
  // for the disk.
  Progress(std::chrono::milliseconds patience, std::chrono::milliseconds timeout)
      : patience_(patience), timeout_(timeout) {}

  // Call it every kInterval. Time is counted in these calls, so a freeze of the whole service costs nothing.
  // The error's code is ETIMEDOUT if the work may be at fault, and EINTR if the worker was stopped.
  Result<> check(const WorkerActivity& activity);

 private:
  std::chrono::milliseconds patience_;
  std::chrono::milliseconds timeout_;
  std::optional<WorkerActivity> first_;
  WorkerActivity at_last_fault_;
  std::chrono::nanoseconds last_cpu_{};
  std::chrono::milliseconds stopped_{};
  std::chrono::milliseconds blocked_{};
  std::chrono::milliseconds elapsed_{};
};

}  // namespace wick
