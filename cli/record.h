// `wick record`: one profile of a command, a process or the host, without a daemon.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "daemon/config/config.h"

namespace wick {

struct RecordOptions {
  Config config{.sampling = {.frequency = 999}};
  std::string output = "wick.pb.gz";
  std::optional<std::chrono::nanoseconds> duration;
  bool whole_host = false;
  std::vector<std::string> command;  // With no command, pids or host, the user's shell.
};

// Returns the command's exit status.
Result<int> run_record(const RecordOptions& options);

}  // namespace wick
