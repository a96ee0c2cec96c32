// The call tree of a section of a summary, without the calls that are too light to matter.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "analysis/query/summed_rows.h"
#include "analysis/reports/name_table.h"

namespace wick {

// Stands for a call and all of its callers. That above the roots is 0.
using PathHash = uint64_t;
inline PathHash path_hash(PathHash caller, std::string_view name, CallKind kind) {
  return absl::HashOf(caller, name, kind);
}

struct CallChoice {
  std::string metric;
  std::string root;        // As for for_each_call_stack().
  double least_share = 0;  // Of the section's total.
  // If there are any, exactly these calls are taken.
  std::shared_ptr<const absl::flat_hash_set<PathHash>> only;
};

struct SummedCalls {
  struct Node {
    std::string_view name;
    CallKind kind = CallKind::kNative;
    uint32_t depth = 0;  // From 0.
    int64_t self = 0;
    int64_t total = 0;
  };

  std::vector<Node> nodes;  // Each after its callees. A call may come several times.
  size_t cut_calls = 0;
  int64_t uncertainty = 0;  // The most that was cut of any one call.

  std::shared_ptr<const SummedRows> section;  // The names lie in one of these two.
  NameTable roots;
};

// It is complete once the section has told its listeners. A small tree, or that of a short range, is not cut
// at all.
std::shared_ptr<const SummedCalls> add_up_calls(const std::shared_ptr<SummedRows>& section,
                                                const CallChoice& choice);

}  // namespace wick
