// A made-up process with one thread, and the walk of that thread's frames by its engine.
#pragma once

#include <string>
#include <vector>

#include "bpf/shared.h"
#include "runtimes/runtime.h"
#include "tests/runtimes/engines/made_up/heap.h"

namespace wick::test {

struct EngineStack {
  std::vector<SourceFrame> frames;  // The leaf first. The engine's own code is "[native]".
  wick_end end = WICK_END_NOT_YET;
  std::string thread;  // Its whole name.

  // From the root on, as ";main:3;work:7;".
  [[nodiscard]] std::string chain() const;
};

class MadeUpProcess {
 public:
  // Prepares the engine and has it step up to the root, on memory with Heap::damage(). Then names the frames.
  EngineStack walk(bool is_interrupted = false, std::string_view damage = {});

  Heap heap;

 protected:
  static constexpr uint64_t kOwnCode = 0x400000;         // A return address in the engine's file.
  static constexpr uint64_t kCall = 0x94909090e8909090;  // Code that ends in a call, on both architectures.

  explicit MadeUpProcess(std::string_view module);

  void push(uint64_t word) { heap.put(sp_ -= 8, word); }

  // Begins the frame of a callee, whose own call will return to `address`.
  void enter(uint64_t address);

  wick_runtime_facts facts_{};  // They count from Heap::kStart.
  uint64_t return_address_;
  uint64_t sp_;
  uint64_t fp_ = 0;

 private:
  const Runtime& runtime_;
};

}  // namespace wick::test
