#include "analysis/code/loops.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace wick {
namespace {

// A block is taken to run rarely if its samples an instruction are below this share of the hot blocks'.
constexpr double kRare = 0.1;

class LoopFinder {
 public:
  explicit LoopFinder(const FlowGraph& graph) : graph_(graph), is_entry_(graph.blocks.size()) {
    nest_.loop_of.resize(graph.blocks.size());
    std::vector<uint32_t> all(graph.blocks.size());
    std::iota(all.begin(), all.end(), 0);
    find_in(all, std::nullopt, 1);
  }

  LoopNest nest() && { return std::move(nest_); }

 private:
  // Kosaraju's algorithm. `blocks` are those whose innermost known loop is `parent`.
  std::vector<std::vector<uint32_t>> cycles_in(const std::vector<uint32_t>& blocks,
                                               std::optional<uint32_t> parent) {
    const auto may_enter = [&](uint32_t id) { return nest_.loop_of[id] == parent && !is_entry_[id]; };
    const std::vector<uint32_t> order = postorder(graph_, blocks, may_enter);
    std::vector<std::vector<uint32_t>> cycles;
    absl::flat_hash_set<uint32_t> placed;
    for (const uint32_t start : std::views::reverse(order)) {
      if (!may_enter(start) || !placed.insert(start).second) continue;
      std::vector<uint32_t> set = {start};
      for (size_t i = 0; i < set.size(); ++i) {
        for (const uint32_t from : graph_.blocks[set[i]].predecessors) {
          if (may_enter(from) && placed.insert(from).second) set.push_back(from);
        }
      }
      std::ranges::sort(set);
      if (set.size() > 1 || std::ranges::count(graph_.blocks[start].successors, start) != 0)
        cycles.push_back(std::move(set));
    }
    std::ranges::sort(cycles);
    return cycles;
  }

  // A handler of exceptions that goes back into a loop does not make a second entry.
  [[nodiscard]] bool is_entered_at(uint32_t id, uint32_t loop) const {
    const BasicBlock& block = graph_.blocks[id];
    return block.origin == id || std::ranges::any_of(block.predecessors, [&](uint32_t from) {
             return nest_.loop_of[from] != loop && graph_.blocks[from].origin == block.origin;
           });
  }

  void find_in(const std::vector<uint32_t>& blocks, std::optional<uint32_t> parent, uint32_t depth) {
    for (const std::vector<uint32_t>& cycle : cycles_in(blocks, parent)) {
      const auto loop = static_cast<uint32_t>(nest_.loops.size());
      for (const uint32_t id : cycle) nest_.loop_of[id] = loop;
      uint32_t header = cycle.front();
      for (const uint32_t id : std::views::reverse(cycle)) {
        if (is_entered_at(id, loop)) is_entry_[header = id] = true;
      }
      nest_.loops.push_back({header, depth, parent, cycle});
      if (depth < kMaxLoopDepth) find_in(cycle, loop, depth + 1);
    }
  }

  const FlowGraph& graph_;
  LoopNest nest_;
  std::vector<bool> is_entry_;
};

// What each block adds to a path: its samples, less a toll for its length, so that a rare detour is not
// taken. The hottest block outbids any toll. Without samples the longest way wins.
absl::flat_hash_map<uint32_t, double> score_blocks(const FlowGraph& graph, const LoopNest& nest,
                                                   uint32_t loop, std::span<const int64_t> weights) {
  const std::vector<uint32_t>& blocks = nest.loops[loop].blocks;
  const auto weight = [&](uint32_t id) { return std::max(static_cast<double>(weights[id]), 0.0); };
  const auto length = [&](uint32_t id) { return graph.blocks[id].end - graph.blocks[id].first; };
  double own_weight = 0;
  double densities = 0;
  for (const uint32_t id : blocks) {
    if (nest.loop_of[id] != loop) continue;
    own_weight += weight(id);
    densities += weight(id) * weight(id) / length(id);
  }
  const double toll = own_weight > 0 ? kRare * densities / own_weight : -1e-6;
  absl::flat_hash_map<uint32_t, double> scores;
  double stakes = 0;
  for (const uint32_t id : blocks) stakes += std::abs(scores[id] = weight(id) - toll * length(id));
  if (const uint32_t hottest = std::ranges::max(blocks, {}, weight); weight(hottest) > 0)
    scores[hottest] += 2 * stakes;
  return scores;
}

}  // namespace

LoopNest find_loops(const FlowGraph& graph) { return LoopFinder(graph).nest(); }

std::vector<uint32_t> hottest_path(const FlowGraph& graph, const LoopNest& nest, uint32_t loop,
                                   std::span<const int64_t> weights) {
  const CodeLoop& shape = nest.loops[loop];
  const absl::flat_hash_map<uint32_t, double> scores = score_blocks(graph, nest, loop, weights);
  // For each block, the best way from it back to the header. In postorder, only back edges lead to a block
  // that is not here yet.
  struct Way {
    double score = 0;
    uint32_t next = 0;
  };
  absl::flat_hash_map<uint32_t, Way> ways;
  const auto is_inside = [&](uint32_t id) { return std::ranges::binary_search(shape.blocks, id); };
  for (const uint32_t id : postorder(graph, {shape.header}, is_inside)) {
    std::optional<Way> best;
    for (const uint32_t next : graph.blocks[id].successors) {
      if (next != shape.header && !ways.contains(next)) continue;
      const double score = next == shape.header ? 0 : ways[next].score;
      if (!best || score > best->score) best = {score, next};
    }
    if (best) ways[id] = {best->score + scores.at(id), best->next};
  }
  std::vector<uint32_t> path = {shape.header};
  while (ways.at(path.back()).next != shape.header) path.push_back(ways.at(path.back()).next);
  return path;
}

}  // namespace wick
