// One metric added up by stack of function names, as flame graphs draw it.
//
// A stack starts with the name of its process, where the sample has one.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/reports/metric.h"
#include "analysis/reports/name_table.h"
#include "base/result.h"

namespace wick {

struct NamedStack {
  std::vector<uint32_t> frames;  // Indexes into StackList::names, the root first.
  int64_t weight = 0;
};

struct StackList {
  std::string metric;
  std::string unit;
  std::vector<std::string> names;
  std::vector<NamedStack> stacks;  // Sorted by their names, so that the same input gives the same output.
};

class StackTotals {
 public:
  explicit StackTotals(std::string metric) : metric_(std::move(metric)) {}

  Result<> add(const Profile& profile);
  Result<StackList> finish() &&;

 private:
  Metric metric_;
  NameTable names_;
  absl::flat_hash_map<std::vector<uint32_t>, int64_t> weights_;
};

}  // namespace wick
