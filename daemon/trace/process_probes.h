// Gives each traced process its probes before it runs the code that needs them. Runs on the loop's thread.
//
// The kernel side holds a thread that is about to fork, to exec or to run new libraries. A PtraceHold takes
// it over, and asks here for the probes of the process that comes of it.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/job_thread.h"
#include "daemon/stacks/loop_gate.h"
#include "daemon/trace/probe_attacher.h"

namespace wick {

class Collector;

class ProcessProbes {
 public:
  // Gets what came of probing a process.
  using Listener = std::function<void(pid_t, const ProbeAttacher::Outcome&)>;

  // `catch_up` must pass on all of the kernel side's records.
  ProcessProbes(EventLoop& loop, Collector& collector, std::shared_ptr<const TracePrograms> programs,
                WorkerOptions worker, std::function<void()> catch_up, Listener listener);
  ~ProcessProbes();

  // Attaches what the process lacks. `done` follows once the unwind tables of its files are ready too, if
  // they are wanted: at the rate of probes, copying each stack meanwhile would fill the ring.
  void attach(pid_t pid, bool wants_tables, std::function<void()> done);
  void remove(pid_t pid);

  // For a record of a thread that is held.
  void hold(const wick_trace_record& record);

  [[nodiscard]] std::chrono::nanoseconds held() const { return held_; }

 private:
  using Files = std::vector<std::shared_ptr<const MappedFile>>;

  Files list_files(pid_t pid);
  bool request_tables(const Files& files);
  void wait_for_tables(Files files, EventLoop::Clock::time_point deadline, std::function<void()> done);

  EventLoop& loop_;
  Collector& collector_;
  std::shared_ptr<const TracePrograms> programs_;
  std::function<void()> catch_up_;
  Listener listener_;
  std::shared_ptr<LoopGate> gate_;
  std::map<pid_t, uint32_t> attachments_;
  uint32_t last_attachment_ = 0;
  std::chrono::nanoseconds held_{};
  ProbeAttacher attacher_;
  JobThread thread_{"wick-probes"};
};

}  // namespace wick
