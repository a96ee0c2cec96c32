// The call tree of any number of profiles: top-down from each process, or bottom-up from each leaf.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/query/reader.h"
#include "analysis/reports/call_nodes.h"
#include "analysis/reports/summary.h"
#include "analysis/reports/summed_calls.h"
#include "base/result.h"
#include "profile/metric.h"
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
  int64_t cut = 0;                    // Of the roots that have no row.
  size_t cut_calls = 0;               // At any depth.
  bool may_repeat_cut_calls = false;  // Calls were forgotten, and one may be counted several times.
  // If the tree outgrew its memory: how much of a row's total may be in its parent's `cut` instead.
  int64_t uncertainty = 0;
};

class CallTree {
 public:
  static constexpr size_t kDefaultMaxCalls = 3'000'000;  // About 300 MB.

  using Node = CallNodes::Node;

  // `root` is as for for_each_call_stack().
  CallTree(std::string metric, TreeDirection direction, size_t max_calls = kDefaultMaxCalls,
           std::string root = std::string(kLabels.comm))
      : metric_(std::move(metric)), direction_(direction), max_calls_(max_calls), root_(std::move(root)) {}

  // In a long range, a large summary then gives no call with less than this share of its total.
  void skip_light_calls(double share) { least_share_ = share; }

  [[nodiscard]] Needs needs();
  Result<> add(const Profile& profile);

  // If calls were forgotten, but none with this share of the total: keeps only those that may have it, and
  // returns true. Adding the same profiles again then gives them their exact totals.
  bool begin_recount(double share);

  // Leaves at most so many.
  void keep_heaviest(size_t calls) { calls_.keep_heaviest(calls); }

  [[nodiscard]] Result<Tree> tree(const TreeShape& shape) const;

  // The whole tree, unsorted.
  [[nodiscard]] const std::vector<Node>& nodes() const { return calls_.nodes; }
  [[nodiscard]] const NameTable& names() const { return names_; }
  [[nodiscard]] int64_t uncertainty() const { return calls_.uncertainty; }
  [[nodiscard]] bool is_of_long_range() const { return is_of_long_range_; }
  [[nodiscard]] bool is_rough() const { return is_rough_; }

 private:
  void add_stack(std::span<const Call> calls, int64_t weight);
  void add_summed(const SummedCalls& calls);

  Metric metric_;
  TreeDirection direction_;
  size_t max_calls_;
  std::string root_;
  Summary summary_;
  NameTable names_;
  CallNodes calls_;
  double least_share_ = 0;
  bool is_of_long_range_ = false;
  bool is_rough_ = false;
  std::shared_ptr<const absl::flat_hash_set<PathHash>> recounted_;
};

// With exact totals, unless the shape has more calls than fit into memory.
Result<std::pair<Tree, Omissions>> read_call_tree(const Input& input, TreeDirection direction,
                                                  const TreeShape& shape);

}  // namespace wick
