// Reads the frames that one process's runtime has in its waiting threads.
//
// read() can block for as long as the process is wedged, so it runs where it may neither allocate nor lock.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "bpf/shared.h"
#include "runtimes/announcements.h"
#include "runtimes/process_memory.h"

struct wick_walker;

namespace wick {

struct Runtime;

// A runtime as one process has it mapped.
struct MappedRuntime {
  wick_runtime_facts facts{};
  uint64_t base = 0;  // Where offset 0 of its file would be.
  uint32_t file = 0;
  wick_mapping code{};
};

struct WaitingThread {
  pid_t tid = 0;
  uint64_t thread_pointer = 0;
  uint64_t stack_pointer = 0;
  uint32_t pid = 0;
  wick_name name{};
  uint64_t hint = 0;  // From Runtime::find_threads.
};

class ThreadReader {
 public:
  ThreadReader(const MappedRuntime& runtime, std::vector<WaitingThread> threads);

  // Has an interpreter take all threads' frames. Returns whether the process is still there.
  bool read();

  // By the thread's place in the list. Null if the threads before it took all the steps that there are.
  [[nodiscard]] const wick_runtime_stack* stack(size_t thread) const;
  [[nodiscard]] std::vector<const wick_code_record*> records() const { return announcements_.records(); }

  // Readies `w` for an engine's steps through the current thread. Returns whether that has started.
  bool begin_engine_walk(wick_walker& w);
  void count_peeks(uint64_t peeks) { peeks_ += peeks; }

  // Moves on to the next thread, for which the calls below then are. Null after the last.
  const WaitingThread* next_thread();
  [[nodiscard]] wick_runtime_stack* stack() { return &stacks_[threads_read_ - 1]; }

  // Call it before each frame. It ends a walk that goes in circles.
  bool may_step() { return steps_++ < last_step_; }

 private:
  void take_script_frames(const Runtime& runtime);
  void append_script_frame(const Runtime& runtime, wick_walker& w);

  MappedRuntime runtime_;
  MemoryBlocks blocks_;
  wick_process_memory memory_{.blocks = &blocks_};
  std::vector<WaitingThread> threads_;
  // NOLINTNEXTLINE(*-avoid-c-arrays): only what is used gets touched.
  std::unique_ptr<wick_runtime_stack[]> stacks_;
  wick_announcements announcements_;
  size_t threads_read_ = 0;
  uint64_t peeks_ = 0;
  int steps_ = 0;
  int last_step_ = 0;
};

}  // namespace wick
