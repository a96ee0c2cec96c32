// The fields of a .cpuprofile that Wick uses, picked from the JSON as it is parsed, since a tree of all of it
// would take ten times the file's size. Ids are as the file has them, and may refer to nothing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace wick {

struct CpuprofileNode {
  std::optional<int64_t> id;
  std::optional<int64_t> parent;
  std::vector<int64_t> children;
  std::optional<size_t> enclosing;  // Its parent's index, in the old form that nests the nodes below "head".
  std::string function;
  std::string url;
  int64_t line = -1;  // From 0, but from 1 in the old form.
  int64_t hits = 0;
};

struct CpuprofileFields {
  std::vector<CpuprofileNode> nodes;
  bool is_nested = false;
  double start = 0;              // In microseconds, as the times below.
  std::vector<int64_t> samples;  // Ids of nodes.
  std::vector<double> deltas;    // Each from the sample before.
  std::vector<double> times;     // The old form has these instead.
};

Result<CpuprofileFields> parse_cpuprofile(std::string_view text);

Failure invalid_cpuprofile(std::string_view reason);

}  // namespace wick
