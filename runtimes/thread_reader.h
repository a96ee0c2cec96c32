// Reads the interpreted frames of one process's waiting threads, by its runtime's walk.
//
// read() can block for as long as the process is wedged, so it runs where it may neither allocate nor lock.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtimes/code.h"

struct wick_process_memory {
  pid_t thread;
};

namespace wick {

// A runtime as one process has it mapped.
struct MappedRuntime {
  wick_runtime_facts facts{};
  uint64_t base = 0;  // Where offset 0 of its file would be.
};

class ThreadReader {
 public:
  struct Thread {
    pid_t tid = 0;
    uint64_t innermost_tid = 0;
    uint64_t stack_pointer = 0;
    bool is_leader = false;
    uint64_t state = 0;  // For the runtime's own use.
  };

  ThreadReader(const MappedRuntime& runtime, std::vector<Thread> threads);

  void read();

  // By the thread's place in the list. Null if the threads before it took all the steps that there are.
  [[nodiscard]] const wick_runtime_stack* stack(size_t thread) const;
  [[nodiscard]] std::vector<std::shared_ptr<const Code>> codes() const;

  // ---- For Runtime::walk

  [[nodiscard]] const MappedRuntime& runtime() const { return runtime_; }
  [[nodiscard]] const wick_process_memory* memory() const { return &memory_; }
  [[nodiscard]] std::span<Thread> threads() { return threads_; }

  // Moves on to the next thread, for which the calls below then are. Null after the last.
  const Thread* next_thread();
  [[nodiscard]] wick_runtime_stack* stack() { return &stacks_[threads_read_ - 1]; }

  // Call it before each frame. It ends a walk that goes in circles.
  bool may_step() { return steps_++ < last_step_; }

  // As append_runtime_frame() in BPF. `describe` gets the room for a description, and returns its size or 0.
  void append_frame(uint64_t hash, uint64_t position, const auto& describe) {
    const uint64_t code = wick_code_frame(runtime_.facts.kind, hash);
    if (wick_code_record* record = room_for_new(code)) keep(*record, describe(record->description));
    wick_append_runtime_frame(stack(), code, position, is_described(code));
  }

 private:
  [[nodiscard]] bool is_described(uint64_t code) const;
  [[nodiscard]] wick_code_record& record_at(size_t word) const;
  wick_code_record* room_for_new(uint64_t code);
  void keep(wick_code_record& record, size_t size);

  MappedRuntime runtime_;
  wick_process_memory memory_{};
  std::vector<Thread> threads_;
  // NOLINTBEGIN(*-avoid-c-arrays): only what is used gets touched.
  std::unique_ptr<wick_runtime_stack[]> stacks_;
  std::unique_ptr<uint64_t[]> records_;  // Of code, one after another.
  // NOLINTEND(*-avoid-c-arrays)
  size_t threads_read_ = 0;
  size_t record_words_ = 0;
  int steps_ = 0;
  int last_step_ = 0;
  std::vector<uint64_t> described_;  // Sorted.
};

}  // namespace wick
