// Reads the Python frames of one process's waiting threads, with the steps that the kernel side takes.
//
// read() can block for as long as the process is wedged, so it runs where it may neither allocate nor lock.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "bpf/python/walk.h"
#include "daemon/python/python_code.h"

namespace wick {

struct Interpreter {
  wick_python_layout layout{};
  uint64_t base = 0;  // As for wick_begin_threads.
};

// Whether a file is worth compiling before any walk has met it, to see if it is an interpreter.
bool is_named_like_python(std::string_view path);

class PythonReader {
 public:
  struct Thread {
    pid_t tid = 0;
    uint64_t innermost_tid = 0;
    uint64_t stack_pointer = 0;
    bool is_leader = false;
  };

  PythonReader(const Interpreter& interpreter, std::vector<Thread> threads);
  PythonReader(const PythonReader&) = delete;
  PythonReader& operator=(const PythonReader&) = delete;
  ~PythonReader();

  void read();

  // By the thread's place in the list. Null if the threads before it took all the steps that there are.
  [[nodiscard]] const wick_python_stack* stack(size_t thread) const;
  [[nodiscard]] std::vector<std::shared_ptr<const PythonCode>> codes() const;

 private:
  struct Room;

  void find_threads(const wick_process_memory& memory);
  bool describe_code(const wick_process_memory& memory);

  uint64_t base_;
  wick_python_walk walk_{};
  std::vector<Thread> threads_;
  std::vector<uint64_t> states_;
  std::unique_ptr<wick_python_stack[]> stacks_;  // NOLINT(*-avoid-c-arrays): only what is used gets touched.
  std::unique_ptr<Room> room_;
  size_t threads_read_ = 0;
  size_t code_bytes_ = 0;
  std::vector<uint64_t> described_;  // Sorted.
};

}  // namespace wick
