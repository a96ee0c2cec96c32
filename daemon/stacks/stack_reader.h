// Reads the user stacks of waiting threads. Runs on the loop's thread, and reads elsewhere.
//
// Reading a process's memory blocks for as long as that process is wedged. So each batch holds one process's
// threads and is read by a process of its own, and a batch that takes too long is left to finish in its own
// time.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/stacks/loop_gate.h"
#include "daemon/stacks/stack_copy.h"
#include "runtimes/thread_reader.h"

namespace wick {

class StackReader {
 public:
  struct Read {
    uint32_t tid = 0;
    uint64_t wait = 0;
    StackCopy copy;
    uint32_t holder = 0;  // Of the mutex that it waits for, as its process numbers threads.
  };
  struct RuntimeSearch {
    std::optional<MappedRuntime> interpreter;
    std::optional<MappedRuntime> engine;
    bool is_pending = false;  // It is too early to tell, and other processes go first.
    // For an engine, whose frames only a walk can find.
    wick_pool pool{};
    absl::flat_hash_map<uint32_t, wick_file> tables;
  };
  struct Consumer {
    std::function<void(Read)> take;
    std::function<void(const wick_code_record&)> take_record;  // Before the reads that need it.
    std::function<void(uint32_t file)> request_table;
    std::function<bool()> is_full;  // While it is, nothing more is read.
    std::function<RuntimeSearch(const Mappings&)> find_runtime;
  };

  StackReader(EventLoop& loop, Consumer consumer) : loop_(loop), consumer_(std::move(consumer)) {}
  ~StackReader() { gate_->close(); }

  // Replaces any earlier wait of that thread that has not been read.
  void add(const wick_wait_record& wait, Mappings mappings);

  // Calls `done` when all that can be read promptly has been.
  void read_all(std::function<void()> done);

 private:
  struct Job {
    wick_wait_record wait;
    Mappings mappings;
    int tries = 0;
  };
  using Jobs = absl::flat_hash_map<uint32_t, Job>;  // Of one process, by thread.
  struct Batch;

  void start_next();
  RuntimeSearch choose_next();
  bool start_batch(uint32_t pid, RuntimeSearch search);
  void finish_batch(uint32_t pid, Batch& batch);
  void end_waiting();
  void release_callers();

  EventLoop& loop_;
  Consumer consumer_;
  std::shared_ptr<LoopGate> gate_ = std::make_shared<LoopGate>(loop_);
  absl::flat_hash_map<uint32_t, Jobs> processes_;
  std::deque<uint32_t> ready_;       // Processes with jobs that are not being read.
  std::optional<uint32_t> awaited_;  // The batch that the next one waits for.
  size_t batches_under_way_ = 0;
  int extensions_ = 0;  // Of the deadline.
  Timer patience_{loop_};
  Timer deadline_{loop_};
  std::vector<std::function<void()>> callers_;
};

}  // namespace wick
