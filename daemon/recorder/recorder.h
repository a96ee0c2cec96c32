// The whole way from the timers to a named profile, as wickd and `wick record` both use it.
//
// The loop's thread drains the kernel once a second and never waits. The window has a thread of its own,
// since naming addresses waits for the worker and storing waits for the disk.
#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.h"
#include "base/job_thread.h"
#include "daemon/config/config.h"
#include "daemon/kernel/perf_events.h"
#include "daemon/kernel/scheduler_hooks.h"
#include "daemon/kernel/target_filter.h"
#include "daemon/kernel/timers.h"
#include "daemon/recorder/statistics.h"
#include "daemon/window/window.h"

namespace wick {

class Collector;

class Recorder {
 public:
  // Runs on the window's thread.
  using WindowJob = std::function<void(Window&)>;

  static Result<std::unique_ptr<Recorder>> start(EventLoop& loop, const Config& config);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  Result<> reconfigure(const Config& config);

  // Runs `job` once the window holds every sample up to now, and the waits that are still open.
  void with_window(WindowJob job);

  // Adds no more to the window, except through with_window().
  void stop_draining();

  // Puts a loss on record, here and in the window.
  void count_loss(const std::string& cause, uint64_t amount);

  [[nodiscard]] Statistics statistics() const;

 private:
  Recorder(EventLoop& loop, std::unique_ptr<Programs> programs, const Config& config);
  void drain();
  void schedule_drain();
  void pass_to_window(Drain drain, WindowJob job);

  EventLoop& loop_;
  std::unique_ptr<Programs> programs_;
  Link fork_hook_;
  TargetFilter targets_;
  SchedulerHooks hooks_;
  SamplingConfig sampling_;
  std::optional<PerfEvents> events_;
  std::unique_ptr<Collector> collector_;
  std::optional<Timers> timers_;
  EventLoop::TimerId next_drain_;
  Statistics totals_;
  Losses unreported_;
  size_t backlog_ = 0;  // Counts on their way to the window.
  Worker worker_;
  Window window_;
  JobThread window_thread_{"wick-window"};
};

}  // namespace wick
