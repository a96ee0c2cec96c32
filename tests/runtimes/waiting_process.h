// Walks the threads of a child that waits, as the daemon does, but without root: /proc gives the registers
// and the mappings.
#pragma once

#include <string>
#include <vector>

#include "bpf/shared.h"
#include "tests/support/process.h"

namespace wick::test {

// From the root on, as ";main;work;". An interpreted frame is "function:line".
struct NamedStack {
  std::string all = ";";
  std::string interpreted = ";";
  wick_end end = WICK_END_NOT_YET;
};

class WaitingProcess {
 public:
  // Returns once the program has printed a line, and all its threads are in system calls.
  explicit WaitingProcess(const std::vector<std::string>& command);

  [[nodiscard]] pid_t pid() const { return process_.pid(); }

  // The main thread's comes first.
  [[nodiscard]] std::vector<NamedStack> stacks() const;

 private:
  Process process_;
};

}  // namespace wick::test
