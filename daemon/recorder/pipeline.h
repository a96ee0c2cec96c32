// The one way from a feed to a stored profile:
//
//   loop's thread     scan open stalls -> take counts -> finish their stacks -> amend -> count losses
//   window's thread   name them and add them to the window -> run the caller's job -> store
//
// Drains go through every step in the order in which their counts were taken. The loop never waits: naming
// waits for the worker and storing for the disk, so the window has a thread of its own.
#pragma once

#include <functional>
#include <memory>

#include "base/job_thread.h"
#include "daemon/diagnosis/health.h"
#include "daemon/recorder/memory_plan.h"
#include "daemon/recorder/statistics.h"
#include "daemon/stacks/collector.h"
#include "daemon/window/window.h"

namespace wick {

using WindowJob = std::function<void(Window&)>;  // Runs on the window's thread.

// What one drain does besides the usual, in this order. All optional.
struct DrainRequest {
  std::optional<Scan> scan;
  std::function<void()> taking;  // Just before the counts are taken.
  std::function<void(Drain&)> amend;
  WindowJob before;        // The drain is added to the window between these two.
  WindowJob after;         // A drain with this is never dropped for a backlog.
  Window::StoreJob store;  // Nor is one with this.
  // On the loop's thread, after `window_changed`, so that the journal is written before a client is answered.
  std::function<void()> done;

  [[nodiscard]] bool is_awaited() const { return after || store; }
};

// All optional, and all but the first run on the loop's thread.
struct PipelineListener {
  WindowJob window_changed;
  std::function<void()> window_filling;  // Once a window. Unless it is stored, it is soon resampled.
  std::function<void()> made_progress;   // A drain has reached the window, or is being named.
  std::function<void(const Window::Stored&)> window_stored;
};

class Pipeline {
 public:
  // The first window begins now.
  static Result<std::unique_ptr<Pipeline>> start(EventLoop& loop, Feed& feed, const WallClock& clock,
                                                 WorkerOptions worker, PipelineListener listener);
  ~Pipeline() { worker_.cancel(); }

  void drain(const DrainRequest& request);

  // Runs `job` without a drain, so perhaps before those that are under way.
  void post(WindowJob job);

  void set_limits(const MemoryPlan& plan);
  void evict();  // Gives back the memory that costs nothing but time to fill again.

  // Puts a loss on record, in the totals and in the window.
  void count_loss(const std::string& cause, uint64_t amount);
  // In the window alone: these are intended, so no alert on the totals should see them.
  void note_unsampled(const Losses& losses);

  // Call it once a second. One drain can hold several files that each take the worker many seconds.
  void check_progress();

  [[nodiscard]] Collector& collector() { return collector_; }
  [[nodiscard]] std::chrono::nanoseconds worker_cpu_time();
  [[nodiscard]] Statistics statistics();
  [[nodiscard]] Vitals vitals();

 private:
  Pipeline(EventLoop& loop, Feed& feed, const WallClock& clock, std::shared_ptr<const MappedFile> vdso,
           const WorkerOptions& worker, PipelineListener listener);
  void account_for(Drain& drain, bool is_awaited);
  void add_to_window(const Drain& drain, const DrainRequest& request);
  void note_progress();

  EventLoop& loop_;
  PipelineListener listener_;
  Collector collector_;
  Statistics totals_{.lost = {{"backlog", 0}, {"names", 0}, {"cpu_hotplug", 0}}};
  Losses unreported_;
  size_t backlog_ = 0;  // Counts on their way to the window.
  size_t backlog_limit_ = SIZE_MAX;
  EventLoop::Clock::time_point last_progress_ = loop_.now();
  std::optional<EventLoop::Clock::time_point> last_count_;
  std::chrono::nanoseconds naming_time_{};  // The worker's, at the last check.
  Worker worker_;
  Window window_;  // For the window's thread alone.
  JobThread window_thread_{"wick-window"};
};

}  // namespace wick
