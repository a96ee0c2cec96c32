// A command that has its pid but has not started, so that it can be made a target before its first
// instruction.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/account.h"
#include "base/fd.h"
#include "base/result.h"

namespace wick {

class HeldCommand {
 public:
  // The command gets the signal mask and the limits of this moment. If it is never released, it never runs.
  static Result<HeldCommand> fork(const std::vector<std::string>& command,
                                  const std::optional<Account>& user);

  [[nodiscard]] pid_t pid() const { return pid_; }

  void release();

  // Fails if the program could not be run. Call it when the process has ended.
  [[nodiscard]] Result<> check_started() const;

  // The exit status as a shell gives it.
  [[nodiscard]] int wait() const;

 private:
  HeldCommand(pid_t pid, Fd channel, std::string name)
      : pid_(pid), channel_(std::move(channel)), name_(std::move(name)) {}

  pid_t pid_;
  Fd channel_;
  std::string name_;
};

}  // namespace wick
