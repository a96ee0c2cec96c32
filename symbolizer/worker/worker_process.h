// One run of the worker process, from the daemon's side. The process never outlives this object.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <string_view>

#include "base/fd.h"
#include "symbolizer/worker/channel.h"
#include "symbolizer/worker/progress.h"
#include "symbolizer/worker/worker.h"

namespace wick {

// The process runs as: PROGRAM --wick-worker MEMORY_LIMIT, with these two descriptors.
constexpr std::string_view kWorkerArgument = "--wick-worker";
constexpr int kWorkerSocket = 3;
constexpr int kWorkerLifeline = 4;
constexpr int kWorkerOutOfMemory = 12;  // Its exit status.

class WorkerProcess {
 public:
  static Result<std::unique_ptr<WorkerProcess>> start(const WorkerOptions& options);
  ~WorkerProcess();

  [[nodiscard]] Channel& channel() { return channel_; }
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool has_ended(std::chrono::milliseconds patience = {}) const;
  [[nodiscard]] std::chrono::nanoseconds cpu() const;
  [[nodiscard]] size_t resident_bytes() const;
  [[nodiscard]] WorkerActivity activity() const;

  // Safe while another thread waits on the channel, which then fails.
  void kill() const;

  // Kills the process, and gives it a moment to end. Other threads may read its figures meanwhile.
  void end();

  // After end(): reaps the process and says how it ended, as in "ran out of memory". The code is then ENOMEM,
  // and EINTR for a signal that someone sent.
  Error reap();

 private:
  WorkerProcess(pid_t pid, Fd socket, Fd lifeline);

  pid_t pid_;  // 0 once reaped.
  Fd pidfd_;
  Channel channel_;
  Fd lifeline_;
  std::chrono::nanoseconds final_cpu_{};
};

}  // namespace wick
