// The shared filter options as they were typed, and the Query that they mean.
#pragma once

#include <string>
#include <vector>

#include "analysis/query/query.h"
#include "base/result.h"

namespace wick {

struct QueryArguments {
  std::string since;
  std::string until;
  std::string metric;
  std::vector<std::string> pids;
  std::vector<std::string> comms;
  std::vector<std::string> labels;
  bool no_parked = false;
  std::string focus;
  std::string ignore;
  std::string hide;
};

// Widens the range to whole seconds. For the daemon, a range without a start is five minutes long.
Result<Query> parse_query(const QueryArguments& arguments, bool asks_daemon, WallTime now);

}  // namespace wick
