// The options that several commands share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/query/query.h"
#include "cli/common/daemon_link.h"
#include "cli/common/output.h"

namespace wick {

// Of a command that only talks to the daemon.
struct ControlOptions {
  DaemonLink daemon;
  bool json = false;
};

// The samples that a command analyses.
struct Input {
  Daemons daemons;
  std::vector<std::string> paths;  // Files, folders, or "-" for standard input. With none, the daemon.
  Query query;
  bool needs_named_files = false;  // A damaged one is then an error even among others.
  bool opens_on_leak = false;      // Makes memory in use the default metric of a recording of the heap.
  std::function<void(const Error&)> warn = print_error;
};

// How a report is printed.
struct OutputStyle {
  bool json = false;
  bool color = false;
};

}  // namespace wick
