// The whole way from the timers to a named profile, as wickd and `wick record` both use it.
//
// The loop's thread drains the kernel once a second and never waits. The window has a thread of its own,
// since naming addresses waits for the worker and storing waits for the disk.
#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.h"
#include "base/job_thread.h"
#include "daemon/budget/disk_allowance.h"
#include "daemon/config/config.h"
#include "daemon/diagnosis/health.h"
#include "daemon/kernel/target_filter.h"
#include "daemon/recorder/governor.h"
#include "daemon/recorder/memory_guard.h"
#include "daemon/recorder/probes.h"
#include "daemon/recorder/statistics.h"
#include "daemon/trace/request.h"
#include "daemon/window/window.h"

namespace wick {

class Collector;
class Feed;
class Tracer;

class Recorder {
 public:
  // These two run on the window's thread. The second returns whether it has stored the encoded window.
  using WindowJob = std::function<void(Window&)>;
  using StoreJob = std::function<bool(const Profile&, std::string_view bytes)>;

  // All optional.
  struct Owner {
    WindowJob window_changed;
    std::function<void()> window_filling;  // Once a window. Without a rotate() it is soon resampled.
    std::function<void()> clock_jumped;    // Samples keep the old clock's time until the next rotate().
    std::function<void()> made_progress;   // A drain has reached the window, or is being named.
    std::function<std::chrono::nanoseconds()> merging_cpu_time;
  };

  // The caller has run check_host().
  static Result<std::unique_ptr<Recorder>> start(EventLoop& loop, const Config& config, Owner owner = {});
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  Result<> reconfigure(const Config& config);

  void set_mode(const Mode& mode);
  [[nodiscard]] const Mode& mode() const { return governor_.mode(); }
  [[nodiscard]] Pace pace() const { return governor_.pace(); }
  [[nodiscard]] const Budget& budget() const { return governor_.budget(); }

  // Runs `job` once the window holds every sample up to now, and the waits that are still open.
  void with_window(WindowJob job);

  // Likewise for `store`, which gets the window within the disk budget. The next window begins if it
  // succeeds, and otherwise this one goes on.
  void rotate(StoreJob store);

  // Runs `job` once the window holds every sample up to now.
  void drain(WindowJob job = nullptr);

  // One trace at a time. `attached` follows once the processes have their probes, and `done` once the window
  // has all of the trace.
  Result<> begin_trace(const TraceRequest& request, const std::function<void()>& attached);
  void end_trace(std::function<void(const TraceCost&)> done);
  [[nodiscard]] const Tracer* tracer() const { return tracer_.get(); }

  // Adds no more to the window by itself.
  void stop_draining();

  // Puts a loss on record, here and in the window.
  void count_loss(const std::string& cause, uint64_t amount);

  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] Vitals vitals() const;  // Without the store and the memory limit.
  [[nodiscard]] const MemoryPlan& memory_plan() const { return memory_plan_; }

 private:
  Recorder(EventLoop& loop, std::unique_ptr<Programs> programs, size_t memory_budget, Owner owner);
  void schedule_tick();
  void tick();
  void note_progress();
  void apply_pace();
  void apply_memory_plan();
  void drain_with_open_waits(std::function<void()> credited, WindowJob job);
  void drain_before_stop(const std::function<void()>& stop);
  void pass_to_window(Drain drain, WindowJob job);
  void store_window(Window& window, const StoreJob& store);
  [[nodiscard]] Spent spent() const;
  [[nodiscard]] size_t bpf_bytes() const;

  EventLoop& loop_;
  Owner owner_;
  std::unique_ptr<Programs> programs_;
  std::chrono::nanoseconds interrupt_cost_{};
  MemoryGuard memory_;
  MemoryPlan memory_plan_;  // As it was last applied.
  WallClock clock_;
  Link fork_hook_;
  TargetFilter targets_;
  std::unique_ptr<Feed> feed_;
  std::unique_ptr<Collector> collector_;
  std::unique_ptr<Tracer> tracer_;
  Probes probes_;
  Governor governor_;
  Sampling sampling_;  // As the window was last told.
  bool has_reported_jump_ = false;
  EventLoop::TimerId next_tick_;
  Statistics totals_;
  Losses unreported_;
  size_t backlog_ = 0;  // Counts on their way to the window.
  Worker worker_{{.shared_room = memory_.shared_room()}};
  EventLoop::Clock::time_point started_ = EventLoop::Clock::now();
  EventLoop::Clock::time_point last_progress_ = started_;
  std::chrono::nanoseconds naming_time_{};  // The worker's, at the last tick.
  std::optional<EventLoop::Clock::time_point> last_count_;

  // For the window's thread alone.
  Window window_;
  std::optional<DiskAllowance> disk_allowance_;
  bool has_reported_filling_ = false;
  JobThread window_thread_{"wick-window"};
};

}  // namespace wick
