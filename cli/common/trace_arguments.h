// The options that ask for a trace, which `record` and `boost` share.
#pragma once

#include "cli/common/command.h"
#include "daemon/trace/request.h"

namespace wick {

struct TraceArguments {
  bool heap = false;
  std::string locks;
  bool mpi = false;

  std::vector<Option> options();

  // Without pids.
  [[nodiscard]] Result<TraceRequest> request() const;
};

}  // namespace wick
