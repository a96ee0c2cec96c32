// Who calls whom, and for how much, over any number of profiles.
//
// As in pprof, a function or a call counts once in a stack however often it appears there.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/reports/call_stacks.h"
#include "analysis/reports/summary.h"
#include "base/result.h"
#include "profile/metric.h"

namespace wick {

struct Neighbour {
  std::string name;
  int64_t total = 0;        // Of the stacks with this call.
  bool is_inlined = false;  // In every one of them.
};

struct Butterfly {
  std::string function;
  int64_t self = 0;
  int64_t total = 0;
  int64_t recursive = 0;           // Of the stacks in which it calls itself, which makes it no neighbour.
  std::vector<Neighbour> callers;  // The heaviest first.
  std::vector<Neighbour> callees;
};

class CallGraph {
 public:
  explicit CallGraph(std::string metric) : metric_(std::move(metric)) {}

  Result<> add(const Profile& profile);

  [[nodiscard]] const Metric& metric() const { return metric_; }
  [[nodiscard]] const Summary& summary() const { return summary_; }

  // `function` is as for find_function().
  [[nodiscard]] Result<Butterfly> butterfly(std::string_view function) const;

 private:
  struct Total {
    int64_t amount = 0;
    uint64_t last_stack = 0;

    void add(int64_t weight, uint64_t stack);
  };
  struct Node {
    int64_t self = 0;
    Total total;
  };
  struct Edge {
    Total total;
    bool is_inlined = true;
  };

  void add_stack(std::span<const Call> calls, int64_t weight);

  Metric metric_;
  Summary summary_;
  NameTable names_;
  std::vector<Node> nodes_;                                         // By id in `names_`.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, Edge> edges_;  // By caller and callee.
  uint64_t stacks_ = 0;
};

}  // namespace wick
