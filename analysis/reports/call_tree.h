// The call tree of any number of profiles: top-down from each process, or bottom-up from each leaf.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/reports/call_stacks.h"
#include "analysis/reports/metric.h"
#include "analysis/reports/summary.h"
#include "base/result.h"
#include "profile/schema.h"

namespace wick {

enum class TreeDirection : uint8_t { kTopDown, kBottomUp };

struct TreeShape {
  double min_share = 0;  // Of the total. Lighter calls are cut.
  size_t max_depth = 0;  // 0 is any.
  bool by_name = false;  // The order of siblings. Otherwise the heaviest comes first.
};

// total = self + cut + the totals of the children.
struct TreeRow {
  std::string name;
  CallKind kind = CallKind::kNative;
  size_t depth = 0;  // From 1. A row's children follow it.
  int64_t self = 0;  // Of the stacks that end here: top-down with their leaf, bottom-up with their root.
  int64_t total = 0;
  int64_t cut = 0;  // Of the children that have no row.
};

struct Tree {
  std::string metric;
  std::string unit;
  Summary summary;
  std::vector<TreeRow> rows;
  int64_t cut = 0;       // Of the roots that have no row.
  size_t cut_calls = 0;  // At any depth.
  // If the tree outgrew its memory: how much of a row's total may be in its parent's `cut` instead.
  int64_t uncertainty = 0;
};

class CallTree {
 public:
  static constexpr size_t kDefaultMaxCalls = 3'000'000;  // About 300 MB.

  // A node comes after its parent. Node 0 is above the roots.
  struct Node {
    uint32_t parent = 0;
    Call call;
    int64_t self = 0;
    int64_t total = 0;
    std::array<uint32_t, 2> first_children{};  // Most calls have no more, and so need no hashing.
  };

  // `root` is as for for_each_call_stack().
  CallTree(std::string metric, TreeDirection direction, size_t max_calls = kDefaultMaxCalls,
           std::string root = std::string(kLabels.comm))
      : metric_(std::move(metric)), direction_(direction), max_calls_(max_calls), root_(std::move(root)) {}

  Result<> add(const Profile& profile);
  [[nodiscard]] Result<Tree> tree(const TreeShape& shape) const;

  // The whole tree, unsorted.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const NameTable& names() const { return names_; }
  [[nodiscard]] int64_t uncertainty() const { return uncertainty_; }

 private:
  using Key = std::tuple<uint32_t, uint32_t, CallKind>;

  // Where the id of that child is kept. 0 if there is none yet.
  uint32_t& child_slot(uint32_t parent, const Call& call);
  void add_stack(std::span<const Call> calls, int64_t weight);
  void forget_light_calls();

  Metric metric_;
  TreeDirection direction_;
  size_t max_calls_;
  std::string root_;
  Summary summary_;
  NameTable names_;
  std::vector<Node> nodes_{1};
  absl::flat_hash_map<Key, uint32_t> later_children_;
  size_t forgotten_ = 0;
  int64_t uncertainty_ = 0;
};

}  // namespace wick
