// The call trees of two sides as one, for a differential flame graph.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <string>
#include <vector>

#include "analysis/query/needs.h"
#include "analysis/reports/call_tree.h"
#include "analysis/reports/compared_names.h"
#include "analysis/reports/judge.h"

namespace wick {

class DiffTree {
 public:
  static constexpr size_t kMostCalls = 2'000'000;  // About 200 MB.

  enum Side : uint8_t { kBase, kNow };

  // A node comes after its parent. Node 0 is above the roots.
  struct Node {
    uint32_t parent = 0;
    Call call;
    std::array<Estimate, 2> totals;  // By side, and not scaled.
  };

  // `root` is as for for_each_call_stack().
  DiffTree(TreeDirection direction, std::string root) : direction_(direction), root_(std::move(root)) {}

  [[nodiscard]] Needs needs(Side side, const std::string& metric);
  Result<> add(Side side, const std::string& metric, const Profile& profile);

  // Once both sides are added. Calls that get the same name become one node.
  void rename(const Renames& renames);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const NameTable& names() const { return names_.table(); }

  // The nodes whose total changed by more than noise. `judge` is that of a table of the same two sides.
  [[nodiscard]] std::vector<uint32_t> changed(Judge judge) const;

 private:
  void add_stack(Side side, std::span<const Call> calls, const Estimate& weight);
  [[nodiscard]] Result<> check_size() const;
  uint32_t child(uint32_t parent, Call call);

  TreeDirection direction_;
  std::string root_;
  ComparedNames names_;
  std::vector<Node> nodes_{1};
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, CallKind>, uint32_t> children_;
};

}  // namespace wick
