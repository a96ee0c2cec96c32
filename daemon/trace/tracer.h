// One trace of heap, locks or MPI, from its first probe to its last row. Runs on the loop's thread.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "daemon/trace/live_heap.h"
#include "daemon/trace/process_probes.h"

namespace wick {

class Tracer {
 public:
  // `attached` follows from the loop, once the processes that are there have their probes.
  static Result<std::unique_ptr<Tracer>> start(EventLoop& loop, const Programs& programs,
                                               Collector& collector, const TraceRequest& request,
                                               WorkerOptions worker, const std::function<void()>& attached);
  ~Tracer();

  // Nothing is counted from now on.
  void stop();

  // Adds ranks, and the live heap of programs that have ended. The first drain after stop() that
  // `may_be_last` gets all that is left; the waits that are open in it give their stacks to the calls that
  // are.
  void amend(Drain& drain, bool may_be_last, uint32_t second);

  [[nodiscard]] TraceCost cost() const;
  [[nodiscard]] bool has_processes() const;
  [[nodiscard]] size_t memory_bytes() const { return trace_memory_bytes(programs_->skeleton()); }

 private:
  using Clock = EventLoop::Clock;
  struct Ending {
    Clock::time_point time;
    uint32_t program = 0;
    pid_t exited = 0;
  };

  Tracer(EventLoop& loop, const Programs& sampler, Collector& collector,
         std::shared_ptr<TracePrograms> programs);
  void handle_records();
  void handle(const wick_trace_record& record);
  void note(pid_t pid, const ProbeAttacher::Outcome& outcome);
  void add_open_calls(Drain& drain);
  void add_live_heap(Drain& drain, uint32_t second);

  EventLoop& loop_;
  const Programs& sampler_;
  Collector& collector_;
  std::shared_ptr<TracePrograms> programs_;
  uint32_t flags_;
  std::array<std::chrono::nanoseconds, 2> hit_costs_{};
  std::deque<wick_trace_record> records_;
  Timer handling_{loop_};
  std::map<pid_t, std::optional<uint32_t>> ranks_;  // Of all processes, until their last drain.
  std::vector<Ending> endings_;
  LiveHeap heap_;
  UntracedMemory untraced_;
  std::vector<Count> open_calls_;
  std::optional<Clock::time_point> stopped_;
  std::weak_ptr<void> attaching_;  // To the first processes.
  bool is_complete_ = false;
  bool has_found_allocator_ = false;
  bool has_found_mpi_ = false;
  TraceCost cost_;
  std::chrono::nanoseconds sampled_cost_{};
  Losses lost_;
  std::optional<ProcessProbes> probes_;
};

}  // namespace wick
