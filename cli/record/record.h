// `wick record`: one profile of a command, a process or the host, without a daemon.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/account.h"
#include "base/result.h"
#include "daemon/config/config.h"
#include "daemon/trace/request.h"

namespace wick {

struct RecordOptions {
  Config config{.sampling = {.frequency = 999, .adaptive = false}, .budget = {.memory = uint64_t{2} << 30}};
  // Unless they are fixed, the rate falls on long runs, and the threshold rises with it.
  bool has_fixed_rate = false;
  bool has_fixed_threshold = false;
  std::string output = "wick.pb.gz";
  std::optional<std::chrono::nanoseconds> duration;
  bool whole_host = false;
  TraceRequest trace;
  std::vector<std::string> command;  // With no command, pids or host, the user's shell.
  std::optional<Account> user;       // Who runs it, if not the caller.
};

// Returns the command's exit status.
Result<int> run_record(const RecordOptions& options);

}  // namespace wick
