// The BPF programs of one trace, and its uprobes. Nothing of them is loaded while there is no trace.
#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <span>
#include <vector>

#include "base/fd.h"
#include "daemon/kernel/programs.h"
#include "daemon/trace/functions.h"
#include "daemon/trace/request.h"

namespace wick {

// Whom probes are for. They trap in that process alone, and stay through its execs.
struct Attachment {
  pid_t pid = 0;
  uint32_t number = 0;
};

class TracePrograms {
 public:
  static Result<std::unique_ptr<TracePrograms>> load(const Programs& programs, const TraceRequest& request);

  [[nodiscard]] wick_trace& shared() const { return shared_; }
  [[nodiscard]] const sampler_bpf& skeleton() const { return *skeleton_; }

  // Begins to follow the request's processes, and returns those that there are.
  Result<std::vector<pid_t>> follow(const TraceRequest& request);

  // Ptrace holds and probes can outlast the trace, and must do nothing in the next one.
  void stop_following();

  [[nodiscard]] bool is_followed(pid_t pid) const;

  // Makes the programs heed that attachment, and no other. False if the process has gone.
  [[nodiscard]] bool choose(Attachment attachment) const;

  // The next three may run on any thread. Probes last as long as what is added to `links`.
  Result<> attach(const Fd& file, const ProbePlan& plan, Attachment attachment, std::vector<Fd>& links) const;

  // False if the thread has given up waiting.
  [[nodiscard]] bool is_held(pid_t tid) const;
  void release(pid_t tid) const;

  // As LiveHeap::ScanBlocks.
  void scan_blocks(const std::function<bool(uint32_t program, const wick_block&)>& take) const;

  // What a hit takes, emulated and stepped, by probing this process. Call it before follow().
  [[nodiscard]] Result<std::array<std::chrono::nanoseconds, 2>> measure_hits() const;

 private:
  TracePrograms(Skeleton skeleton, wick_trace& shared, bool has_multi_uprobes)
      : skeleton_(std::move(skeleton)), shared_(shared), has_multi_uprobes_(has_multi_uprobes) {}
  Result<> attach(const bpf_program* program, const Fd& file, std::span<const Probe> probes,
                  Attachment attachment, std::vector<Fd>& links) const;

  Skeleton skeleton_;
  wick_trace& shared_;
  bool has_multi_uprobes_;
  std::vector<Link> hooks_;
};

// Removing a probe waits for the kernel's readers, for up to half a second. This does not.
void remove_in_background(std::vector<Fd> links);

}  // namespace wick
