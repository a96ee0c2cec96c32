// Attaches the probes that a process's files need. Runs on a thread of its own, since it waits for the worker
// and for the kernel.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/stacks/mapped_file.h"
#include "daemon/trace/trace_programs.h"

namespace wick {

class ProbeAttacher {
 public:
  struct Outcome {
    bool has_allocator = false;
    bool has_new_holds = false;  // What the process loaded before they were there is yet to be probed.
    std::vector<std::pair<wick_file_key, HeapRole>> heap_roles;
    std::optional<uint32_t> rank;  // If the process has just got an MPI library.
    std::vector<std::string> faults;
  };

  ProbeAttacher(std::shared_ptr<const TracePrograms> programs, WorkerOptions worker)
      : programs_(std::move(programs)), flags_(programs_->shared().flags), worker_(std::move(worker)) {}
  ~ProbeAttacher();

  // Skips the files that this attachment has already.
  Outcome attach(Attachment attachment, const std::vector<std::shared_ptr<const MappedFile>>& files);
  void remove(uint32_t attachment);

  // From any thread.
  void cancel() { worker_.cancel(); }

 private:
  struct Attached {
    std::set<wick_file_key, FileKeyOrder> files;
    std::vector<Fd> links;
  };

  Result<> attach(Attachment attachment, const MappedFile& file, const CodeFile& code, Outcome& outcome);

  std::shared_ptr<const TracePrograms> programs_;
  uint32_t flags_;
  Worker worker_;
  std::map<wick_file_key, ProbePlan, FileKeyOrder> plans_;
  std::map<uint32_t, Attached> attached_;
};

}  // namespace wick
