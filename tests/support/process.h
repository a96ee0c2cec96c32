// Starting programs from a test.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"

namespace wick::test {

struct Outcome {
  int status = -1;  // The exit status, or 128 + the signal.
  std::string out;
  std::string err;
};

// A running program with its output captured. Killed if it is still running at the end of the test.
class Process {
 public:
  explicit Process(const std::vector<std::string>& command, const std::string& input = "");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;
  [[nodiscard]] std::string out() const;  // So far.
  [[nodiscard]] std::string err() const;
  Outcome wait();

 private:
  pid_t pid_ = -1;
  Fd out_;
  Fd err_;
};

Outcome run(const std::vector<std::string>& command, const std::string& input = "");

}  // namespace wick::test
