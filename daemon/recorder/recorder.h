// A recording, as wickd and `wick record` both make it: a sampler that is kept within the budgets, and a
// pipeline that drains it once a second. Runs on the loop's thread.
#pragma once

#include "daemon/recorder/cost_meter.h"
#include "daemon/recorder/governor.h"
#include "daemon/recorder/memory_guard.h"
#include "daemon/recorder/pipeline.h"
#include "daemon/recorder/sampler.h"
#include "daemon/recorder/triggers.h"
#include "daemon/trace/request.h"

namespace wick {

class Tracer;

class Recorder {
 public:
  // All optional.
  struct Owner {
    PipelineListener pipeline;           // Without window_stored, which is the recorder's own.
    std::function<void()> clock_jumped;  // Samples keep the old clock's time until the next rotate().
    std::function<std::chrono::nanoseconds()> merging_cpu_time;
    std::function<void(WallTime, const std::string& reason)> triggered;  // Without it, nothing triggers.
  };

  static Result<std::unique_ptr<Recorder>> start(EventLoop& loop, const Config& config, Owner owner = {},
                                                 const Sampler::Start& start_sampler = start_bpf_sampler);
  ~Recorder();

  Result<> reconfigure(const Config& config);

  void set_mode(const Mode& mode);
  [[nodiscard]] const Governor& governor() const { return governor_; }

  // For a query. Runs `job` once the window holds every sample up to now, and a snapshot of the open stalls.
  // `done` follows, as in DrainRequest. It changes neither what is recorded nor the pace.
  void with_window(WindowJob job, std::function<void()> done = {});

  // Brings open stalls and counters into the window for good.
  void count_open_waits(std::function<void()> done);

  // Does that, and then `store`, as in Window::store().
  void rotate(Window::StoreJob store);

  // Runs the loop until the window is complete, and returns it. `last` is the last job that it sees.
  Profile finish(const WindowJob& last = [](Window&) {});

  // Puts `text` on record at this moment. `done` gets its time.
  void mark(std::string text, std::function<void(WallTime)> done = [](WallTime) {}) {
    add_moment(EpisodeKind::kMark, std::move(text), std::move(done));
  }

  // One trace at a time. `attached` follows once the processes have their probes, and `done` once the window
  // has all of the trace.
  Result<> begin_trace(const TraceRequest& request, const std::function<void()>& attached);
  void end_trace(std::function<void(const TraceCost&)> done);
  [[nodiscard]] const Tracer* tracer() const { return tracer_.get(); }

  // Adds no more to the window by itself.
  void stop_draining() { next_tick_.cancel(); }

  void count_loss(const std::string& cause, uint64_t amount) { pipeline_->count_loss(cause, amount); }

  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] Vitals vitals() const;  // Without the store and the memory limit.
  [[nodiscard]] const MemoryPlan& memory_plan() const { return memory_plan_; }

 private:
  Recorder(EventLoop& loop, std::unique_ptr<Sampler> sampler, size_t memory_budget, Owner owner);
  void drain(DrainRequest request = {});
  void drain_for_journal();
  void schedule_tick();
  void tick();
  void watch_triggers();
  void add_moment(EpisodeKind kind, std::string text, std::function<void(WallTime)> done);
  void apply_pace();
  void apply_hooks();
  void apply_disk_budget();
  void apply_memory_plan();
  [[nodiscard]] std::chrono::nanoseconds own_cpu_time() const;
  [[nodiscard]] Spent spent() const;
  [[nodiscard]] size_t bpf_bytes() const;

  EventLoop& loop_;
  Owner owner_;
  std::unique_ptr<Sampler> sampler_;
  WallClock clock_{sampler_->feed().control()};
  bool has_reported_jump_ = false;
  MemoryGuard memory_;
  MemoryPlan memory_plan_;  // As it was last applied.
  Governor governor_;
  std::optional<Triggers> triggers_;
  Sampling sampling_;  // As the window was last told.
  std::chrono::nanoseconds stall_{};
  HookState hooks_ = HookState::kOff;
  CostMeter meter_{[this] { return own_cpu_time(); }};
  EventLoop::Clock::time_point last_scan_ = loop_.now();  // That the journal has.
  Seconds snapshot_interval_{1.2};
  std::chrono::nanoseconds snapshot_cost_{};
  Timer next_tick_{loop_};
  std::unique_ptr<Pipeline> pipeline_;
  std::unique_ptr<Tracer> tracer_;
};

}  // namespace wick
